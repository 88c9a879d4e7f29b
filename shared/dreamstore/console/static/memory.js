// One memory: what it says, where it came from and how it has changed.

import { callStore, listStore } from "./api.js";
import { changedWords } from "./differences.js";
import { badge, el, facts, meta, note, region, section, stored } from "./dom.js";
import { moment, scopeFacts, scopeName, words } from "./format.js";
import { findMessages, quoted } from "./messages.js";
import { beside } from "./route.js";

const DONE = { ADD: "Added", UPDATE: "Updated", MERGE: "Merged", DELETE: "Retracted", RESTORE: "Restored" };
const ENDED = { ...DONE, UPDATE: "Replaced", RESTORE: "Withdrawn" };
const AUTHORS = { task: "a write", dream: "a Dream", edit: "an edit", undo: "an undo", erasure: "an erasure" };
const AUTHORS_VIEWS = { task: "writes", dream: "dreams" };

export const memoryMeta = (memory) => [memory.speaker, scopeName(memory.scope), memory.dream_id && "from a Dream"];

/** A merged memory cites messages of other runs. Each is in the scope of the first state that cited it. */
async function sources(route, memory, history) {
  const cites = (state, ref) =>
    state.source_turn_refs?.some((own) => own.messageId === ref.messageId && own.timestampMs === ref.timestampMs);
  const states = [...history.map((entry) => entry.memory), memory];
  const homeOf = (ref) => JSON.stringify(states.find((state) => cites(state, ref)).scope);
  const quotes = [];
  for (const [home, refs] of Map.groupBy(memory.source_turn_refs ?? [], homeOf)) {
    const [scope, times] = [JSON.parse(home), refs.map((ref) => ref.timestampMs)];
    const bounds = { minTimestamp: Math.min(...times), maxTimestamp: Math.max(...times) };
    const found = await findMessages(route, scope, refs.map((ref) => ref.messageId), bounds);
    quotes.push([...found.values()].map((messages) => quoted(messages, scope)));
  }
  return quotes.length ? quotes : note("It cites no message.");
}

function caused(route, cause, verbs, mark) {
  const [author, view] = [AUTHORS[cause.by] ?? cause.by, AUTHORS_VIEWS[cause.by]];
  const by = view ? el("a", { href: beside(route, view, { id: cause.id }) }, author) : author;
  return meta([`${verbs[cause.action] ?? words(cause.action)} by `, by], moment(cause.at), mark);
}

function states(route, history) {
  const state = ({ memory, cause, end }, at) => {
    const replaced = (earlier) => earlier.memory.id === memory.id || earlier.memory.id === memory.supersedes_id;
    const before = cause.action === "UPDATE" && history.slice(0, at).findLast(replaced);
    return el(
      end ? "li.past" : "li",
      stored(before ? changedWords([before.memory.text], memory.text).after : memory.text),
      caused(route, cause, DONE, !end && badge("Current", "good")),
      end && caused(route, end, ENDED),
    );
  };
  return el("ol.history", history.map(state).reverse());
}

export async function memoryDetail(route) {
  const [{ memory }, { entries: history }] = await Promise.all([
    callStore(route, "GetMemory", { memoryId: route.id }),
    listStore(route, "ListMemoryHistory", "history", { memoryId: route.id }).more(Infinity),
  ]);
  const about = facts([
    ["Takes effect", memory.time_precision === "second" ? moment(memory.effective_at) : memory.date_bucket],
    ...scopeFacts(memory.scope),
    ["Title", memory.title],
    ["Topic", memory.topic],
    ["Keywords", memory.keywords?.join(", ")],
    ["Dream's reason", memory.dream_reason],
    ["Metadata", Object.entries(memory.metadata).map(([name, value]) => `${name}: ${value}`).join("\n")],
    ["Id", el("code", memory.id)],
  ]);
  return [
    memory.deleted && el("p.notice.warn", "This memory has been replaced or retracted, so search no longer finds it."),
    el("div.lead", stored(memory.text)),
    about,
    section("Source messages", region(() => sources(route, memory, history))),
    section("History", states(route, history)),
  ];
}
