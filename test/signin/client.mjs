// An assistant built on an official TypeScript client, which knows only the hub's URL.
// It prints what it needs of the test, and reads the reply from standard input.
import { createInterface } from "node:readline";

const [sdk, address] = process.argv.slice(1);
const { Client, StreamableHTTPClientTransport } = sdk === "client"
  ? await import("@modelcontextprotocol/client")
  : { ...await import("@modelcontextprotocol/sdk/client/index.js"), ...await import("@modelcontextprotocol/sdk/client/streamableHttp.js") };

const replies = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
async function tell(line) {
  console.log(line);
  return (await replies.next()).value;
}

const kept = {};
const redirectUrl = "http://127.0.0.1:33418/callback";
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: sdk, redirect_uris: [redirectUrl], grant_types: ["authorization_code", "refresh_token"], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => { kept.client = client; },
  tokens: () => kept.tokens,
  saveTokens: (tokens) => { kept.tokens = tokens; },
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => { kept.verifier = verifier; },
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (discovery) => { kept.discovery = discovery; },
  invalidateCredentials: (what) => { delete kept[what]; },
  redirectToAuthorization: (url) => { kept.consent = url; },
};
const newTransport = () => new StreamableHTTPClientTransport(new URL(address), { authProvider });
const newClient = () => new Client({ name: sdk, version: "1" }, sdk === "client" ? { versionNegotiation: { mode: "auto" } } : {});

const first = newTransport();
await newClient().connect(first).catch((error) => { if (!kept.consent) throw error; });
const back = new URL(await tell(kept.consent.href)).searchParams;
await first.finishAuth(sdk === "client" ? back : back.get("code"));
delete kept.consent;

const client = newClient();
await client.connect(newTransport());
const call = () => client.callTool({ name: "get_level", arguments: { site: "east-lab" } }).then(
  (result) => result.content[0].text,
  (error) => kept.consent ? "asks for consent again" : `fails: ${error}`.replaceAll("\n", " "));
for (let calls = 1; calls > 0;) {
  const answers = await Promise.all(Array.from({ length: calls }, call));
  calls = Number(await tell(`${kept.tokens?.access_token} ${[...new Set(answers)]}`));
}
process.exit(0);
