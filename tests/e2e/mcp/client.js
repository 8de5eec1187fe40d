// The official MCP client, driven by lines of JSON: one order in, one outcome out.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const client = new Client({ name: "uiproof-tests", version: "1" });
await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"], env: process.env }));
// Having seen the tools, the client holds each result to its output schema.
const { tools } = await client.listTools();
console.log(JSON.stringify({ tools, instructions: client.getInstructions() }));

for await (const line of createInterface({ input: process.stdin })) {
  const { cancelAt, ...call } = JSON.parse(line);
  const [progress, abort] = [[], new AbortController()];
  const onprogress = ({ message }) => {
    progress.push(message);
    if (message === cancelAt) abort.abort();
  };
  const result = await client
    .callTool(call, { onprogress, signal: abort.signal, timeout: 180_000 })
    .catch((error) => ({ thrown: String(error) }));
  console.log(JSON.stringify({ ...result, progress }));
}
await client.close();
