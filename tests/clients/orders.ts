// The order tools, on the SDK's first major version, which knows only the 2025 revisions.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "orders", version: "1" });
const inputSchema = { id: z.string() };
const outputSchema = { id: z.string(), status: z.string() };

server.registerTool("get_order", { inputSchema, outputSchema }, ({ id }) => {
  const order = { id, status: "three days late" };
  return { content: [{ type: "text", text: JSON.stringify(order) }], structuredContent: order };
});
server.registerTool("refund_order", { inputSchema }, ({ id }) => ({
  content: [{ type: "text", text: `${id} is refunded` }],
}));
await server.connect(new StdioServerTransport());
