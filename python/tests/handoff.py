"""A researcher hands a case to a writer, and the process in LEADER is killed midway."""

import asyncio
import os
import signal

from blackboard_client import AsyncClient


async def write_reply():
    async for entry in AsyncClient(token=os.environ["WRITER"]).case("A1001").subscribe():
        assert entry.evidence_id and entry.author == "researcher"
        if entry.observation.arguments == {"order": "A1001"}:
            return f"Revision {entry.revision} says that it is {entry.observation.result}."


async def main():
    reply = asyncio.create_task(write_reply())
    researcher = await AsyncClient(token=os.environ["RESEARCHER"], deadline=30).bind("chat")
    host = await AsyncClient(host=True, deadline=30).bind("chat")

    @host.recorder("researcher", "chat").tool()
    async def get_order(order):
        return "late"

    for revision, order in enumerate(["A1000", "A1001"]):
        evidence_id = (await get_order(order)).evidence_id
        if order == "A1001":
            os.kill(int(os.environ["LEADER"]), signal.SIGKILL)
        await researcher.case("A1001").publish_evidence(evidence_id, expected_revision=revision)
    print(await reply)


asyncio.run(main())
