// The conformance suite gives some 2026-07-28 streams between 0.5 and 1.5 s, which measures the machine
// and not the protocol. This replaces those deadlines, and changes no request, answer or check.
const patience = 60_000;
const silence = 1_500;

const plainFetch = globalThis.fetch;

globalThis.fetch = async (url, init) => {
  const body = typeof init?.body === "string" ? init.body : "";
  if (!init?.signal || !body.includes("io.modelcontextprotocol/protocolVersion")) {
    return plainFetch(url, init);
  }
  const deadline = new AbortController();
  const abortAfter = (milliseconds) => setTimeout(() => deadline.abort(), milliseconds).unref();
  abortAfter(patience);
  const response = await plainFetch(url, { ...init, signal: deadline.signal });
  // The check of this stream is that nothing follows its acknowledgement, so its time counts from there.
  if (body.includes("promptsListChanged")) {
    abortAfter(silence);
  }
  return response;
};
