// The HTTP API, and the key that opens it.

const KEY = "dreamstore.key";
const RETRY_PAUSES_MS = [300, 1200];
const TIMEOUT_MS = 60_000;
const REFUSALS = { 400: "That cannot be done", 403: "This key is not allowed to do that" };

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The key is kept only if the server accepts it. */
export async function signIn(key) {
  await send("ListMemoryStores", { limit: 1 }, key);
  sessionStorage.setItem(KEY, key);
  dispatchEvent(new CustomEvent("keychange"));
}

export function signOut(cause) {
  sessionStorage.removeItem(KEY);
  dispatchEvent(new CustomEvent("keychange", { detail: cause }));
}

async function send(operation, fields, key) {
  const reply = await fetch(`/${operation}`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body: JSON.stringify(fields),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((cause) => {
    throw new Error("The server did not answer. Check that it is running, and that you are online.", { cause });
  });
  const body = await reply.json().catch(() => null); // A gateway's own errors need not be JSON.
  if (reply.ok && body) return body;
  const said = body?.message ?? "its reply could not be read";
  const message = `${REFUSALS[reply.status] ?? `${operation} failed`}: ${said}`;
  throw Object.assign(new Error(message), { status: reply.status, requestId: body?.requestId });
}

/** Every call that the console makes is safe to repeat. */
export async function call(operation, fields, pauses = RETRY_PAUSES_MS) {
  const key = sessionStorage.getItem(KEY);
  try {
    return await send(operation, fields, key);
  } catch (error) {
    if (error.status === 401 && hasKey() && key === sessionStorage.getItem(KEY)) signOut(error);
    if (![429, 503].includes(error.status) || !pauses.length) throw error;
    await pause(pauses[0] * (1 + Math.random()));
    return call(operation, fields, pauses.slice(1));
  }
}

export const callStore = (route, operation, fields) => call(operation, { memoryStoreName: route.store, ...fields });

/** For `.catch`, where something that has gone is no fault. */
export function ifMissing(error) {
  if (error.status === 404) return null;
  throw error;
}

/** The entries of a list operation, read as far as they are asked for. */
export class Listing {
  entries = [];
  done = false;
  #token;
  #readPage;

  constructor(operation, listed, fields) {
    this.#readPage = async () => {
      const page = await call(operation, { limit: 100, ...fields, nextToken: this.#token });
      this.entries.push(...(page.session ?? page)[listed]);
      this.#token = page.nextToken;
      this.done = !page.nextToken;
    };
  }

  /** Read about `count` more. A page may be short or empty, and still not be the last. */
  async more(count) {
    const wanted = this.entries.length + count;
    while (!this.done && this.entries.length < wanted) await this.#readPage();
    return this;
  }
}

export const listStore = (route, operation, listed, fields) =>
  new Listing(operation, listed, { memoryStoreName: route.store, ...fields });
