// The messages behind a memory or a decision.

import { listStore } from "./api.js";
import { el, meta, note, stored } from "./dom.js";
import { moment, scopeName } from "./format.js";

const PAGE = 500;

/** A scope's messages by id. The API gets none by id, so this reads the scope until it has met them all. */
export async function findMessages(route, scope, ids, bounds) {
  const listing = listStore(route, "ListMemoryStoreMessages", "messages", { scope, limit: PAGE, ...bounds });
  const found = new Map(ids.map((id) => [id, []]));
  while (!listing.done && [...found.values()].some((messages) => !messages.length)) {
    await listing.more(1);
    for (const message of listing.entries.splice(0)) found.get(message.messageId)?.push(message);
  }
  return found;
}

/** The messages that have one id. A caller may have given it to several. */
export function quoted(messages, scope) {
  if (!messages.length) return note("The message has been erased, has expired, or belongs to another run.");
  const quote = (message) =>
    el("blockquote", stored(message.content), meta(message.speaker, moment(message.timestamp), scope && scopeName(scope)));
  return [messages.length > 1 && note("These messages share an id, so it is one of them:"), messages.map(quote)];
}
