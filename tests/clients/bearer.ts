// Adds a token to each request, since the conformance suite sends none. Prints its own port.
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";

const node = new URL(process.argv[2]);
const authorization = `Bearer ${process.env.BLACKBOARD_TOKEN}`;

const server = createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "authorization", authorization];
  const options = { method: incoming.method, path: incoming.url, headers };
  const forwarded = request(node, options, (answer) => {
    answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.rawHeaders));
  });
  incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
});
server.listen(0, "127.0.0.1", () => console.log((server.address() as AddressInfo).port));
