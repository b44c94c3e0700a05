// Talking to the server.

/** `status` is 0 if the server did not answer. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** GET, or POST if there is a body. */
export async function ask(path, body) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, text;
  try {
    response = await fetch(path, { ...post, signal: AbortSignal.timeout(20_000) });
    text = await response.text();
  } catch {
    throw new Refusal(0, "the server does not answer; if it has stopped, run edemap review again");
  }
  if (response.ok) return JSON.parse(text);
  if (response.status === 403) throw new Refusal(403, "the server was started anew; open the address that it printed, in this browser");
  throw new Refusal(response.status, text.startsWith("{") ? JSON.parse(text).error : text);
}
