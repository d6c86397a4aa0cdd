// An official TypeScript client that a Go test drives: a request on each line of
// standard input, and what came of it on a line of standard output.
import { createInterface } from "node:readline";

const { library, url, token, command, env } = JSON.parse(process.argv[1]);
const info = { name: "interop", version: "1" };
const capabilities = { elicitation: { form: {} } };
const http = { requestInit: { headers: { Authorization: `Bearer ${token}` } } };

let request, seen;
const ask = async ({ params }) => {
  seen.questions.push(params);
  return params.requestedSchema.properties.confirm ? { action: "accept", content: { confirm: true } } : request.reply;
};
const options = { timeout: 120_000, onprogress: ({ progress }) => seen.progress.push(progress) };

async function withSDK() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, ask);
  const transport = url
    ? new StreamableHTTPClientTransport(new URL(url), http)
    : new StdioClientTransport({ command: command[0], args: command.slice(1), env });
  await client.connect(transport);
  return { client, transport, call: (params) => client.callTool(params, undefined, options) };
}

async function withClient() {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const client = new Client(info, { capabilities, versionNegotiation: { mode: "auto" } });
  client.setRequestHandler("elicitation/create", ask);
  const transport = new StreamableHTTPClientTransport(new URL(url), http);
  await client.connect(transport);
  return { client, transport, call: (params) => client.callTool(params, options) };
}

const { client, transport, call } = await (library === "sdk" ? withSDK() : withClient());
for await (const line of createInterface({ input: process.stdin })) {
  request = JSON.parse(line);
  seen = { protocol: transport.protocolVersion, questions: [], progress: [] };
  try {
    seen.result = await (request.name ? call({ name: request.name, arguments: request.arguments }) : client.listTools());
  } catch (error) {
    seen.error = String(error);
  }
  console.log(JSON.stringify(seen));
}
await client.close();
