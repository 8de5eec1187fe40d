// The official MCP client, driven by lines of JSON: one order in, one outcome out.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const client = new Client({ name: "uiproof-tests", version: "1" });
// Codex passes a short list of variables, and those that `env_vars` names.
const names = ["HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ"];
const isPassed = ([name]) => !process.env.ENV_VARS || [...names, ...JSON.parse(process.env.ENV_VARS)].includes(name);
const env = Object.fromEntries(Object.entries(process.env).filter(isPassed));
await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"], env }));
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
  // What Claude Code and Codex show their model: the structured content in place of all else.
  const shown = result.structuredContent ? [{ text: JSON.stringify(result.structuredContent) }] : result.content;
  console.log(JSON.stringify({ ...result, shown, progress }));
}
await client.close();
