// The customer-care handoff, through the official TypeScript client. `outside.rs` runs it.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [transport, revision, order] = process.argv.slice(2);
const env = process.env as Record<string, string>;
const wrap = ["--wrap", "--", process.execPath, `${import.meta.dirname}/orders.ts`];

function stdio(agent: string, flags: string[]) {
  const identity = ["--agent", agent, "--application", "customer-care"];
  const args = ["mcp", ...identity, "--conversation", order, ...flags];
  return new StdioClientTransport({ command: "blackboard", args, env });
}

function http(agent: string, node: number) {
  const headers = { authorization: `Bearer ${env[agent.toUpperCase()]}`, "blackboard-conversation": order };
  const url = new URL(`${env.SURVIVORS.split(",")[node]}/mcp`);
  return new StreamableHTTPClientTransport(url, { requestInit: { headers } });
}

async function connect(server: Transport) {
  const mode = revision.startsWith("2025") ? "legacy" : "auto";
  const client = new Client({ name: "handoff", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(server);
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  return client;
}

async function call(client: Client, name: string, input: Record<string, unknown>) {
  const result = await client.callTool({ name, arguments: input });
  const last = result.content.at(-1);
  assert(!result.isError && last?.type === "text", JSON.stringify(result));
  return JSON.parse(last.text);
}

const isStdio = transport === "stdio";
const orders = await connect(stdio("researcher", isStdio ? wrap : ["--only-wrapped", ...wrap]));
const researcher = isStdio ? orders : await connect(http("researcher", 0));
const writer = await connect(isStdio ? stdio("writer", []) : http("writer", 1));

// Listing makes the client check results against the tools' schemas.
await orders.listTools();
assert(!(await writer.listTools()).tools.some((tool) => tool.name === "blackboard_publish"));
const quiet = await call(writer, "wait", { case_ids: [order], timeout_seconds: 0 });
const woken = call(writer, "wait", { cursor: quiet.cursor });
const handle = (await call(orders, "get_order", { id: order })).blackboard_evidence_id;
assert.equal((await orders.callTool({ name: "refund_order", arguments: { id: order } })).content.length, 1);

process.kill(Number(env.LEADER), "SIGKILL");
const publication = { case_id: order, expected_revision: 0, evidence_id: handle, operation_id: "look-up" };
const receipt = await call(researcher, "blackboard_publish", publication);
assert.deepEqual([receipt.status, receipt.revision], ["recorded", 1]);

assert.equal((await woken).entries[0].evidence_id, handle);
const [seen] = (await call(writer, "blackboard_read", { case_id: order })).observations;
console.log(`Your order ${seen.arguments.id} is ${seen.result.status}.`);
await Promise.all([orders, researcher, writer].map((client) => client.close()));
