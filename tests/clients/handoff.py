"""The customer-care handoff, through the official Python client. `outside.rs` runs it."""

import asyncio
import json
import os
import signal
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

TRANSPORT, REVISION, ORDER = sys.argv[1:]
ORDERS = str(Path(__file__).parents[2] / "examples/customer-care/orders.py")
WRAP = ["--wrap", "--", sys.executable, ORDERS]


def stdio(agent, flags):
    identity = ["--agent", agent, "--application", "customer-care"]
    args = ["mcp", *identity, "--conversation", ORDER, *flags]
    return StdioServerParameters(command="blackboard", args=args, env=dict(os.environ))


def http(agent, node):
    headers = {
        "authorization": f"Bearer {os.environ[agent.upper()]}",
        "blackboard-conversation": ORDER,
    }
    url = os.environ["SURVIVORS"].split(",")[node] + "/mcp"
    return streamable_http_client(url, http_client=httpx2.AsyncClient(headers=headers, timeout=60))


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return json.loads(result.content[-1].text)


async def main():
    async with AsyncExitStack() as stack:

        async def connect(server):
            mode = "legacy" if REVISION.startswith("2025") else "auto"
            client = await stack.enter_async_context(Client(server, mode=mode))
            assert client.protocol_version == REVISION
            return client

        if TRANSPORT == "stdio":
            researcher = orders = await connect(stdio("researcher", WRAP))
            writer = await connect(stdio("writer", []))
        else:
            orders = await connect(stdio("researcher", ["--only-wrapped", *WRAP]))
            researcher = await connect(http("researcher", 0))
            writer = await connect(http("writer", 1))

        assert "blackboard_publish" not in [tool.name for tool in (await writer.list_tools()).tools]
        quiet = await call(writer, "wait", case_ids=[ORDER], timeout_seconds=0)
        woken = asyncio.create_task(call(writer, "wait", cursor=quiet["cursor"]))
        handle = (await call(orders, "get_order", id=ORDER))["blackboard_evidence_id"]
        assert len((await orders.call_tool("refund_order", {"id": ORDER})).content) == 1

        os.kill(int(os.environ["LEADER"]), signal.SIGKILL)
        publication = {"expected_revision": 0, "evidence_id": handle, "operation_id": "look-up"}
        receipt = await call(researcher, "blackboard_publish", case_id=ORDER, **publication)
        assert (receipt["status"], receipt["revision"]) == ("recorded", 1)

        assert (await woken)["entries"][0]["evidence_id"] == handle
        [seen] = (await call(writer, "blackboard_read", case_id=ORDER))["observations"]
        print(f"Your order {seen['arguments']['id']} is {seen['result']['status']}.")


asyncio.run(main())
