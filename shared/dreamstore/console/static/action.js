// One of a Dream's actions, as the memories before it and after it.

import { changedWords } from "./differences.js";
import { badge, el, facts, meta, note, stored } from "./dom.js";
import { count, scopeName, status } from "./format.js";
import { explained } from "./reasons.js";
import { beside } from "./route.js";

const TITLES = {
  ADD: "Add a memory",
  UPDATE: "Update a memory",
  DELETE: "Retire a memory",
  NOOP: "Leave as it is",
  EMIT_SKILL: "Skill",
  EMIT_PROFILE: "Profile",
};

export const titleOf = (action) =>
  TITLES[action.action] ?? `Merge ${count(action.sourceMemoryIds?.length ?? 0, "memory", "memories")}`;

function memoryBox(route, id, scope, text, effectiveAt) {
  const home = { store: route.store, app: scope.appId, tenant: scope.tenantId };
  const place = id ? el("a", { href: beside(home, "memories", { id }) }, scopeName(scope)) : scopeName(scope);
  return el("div.state", stored(text), meta(effectiveAt.slice(0, 10), place));
}

function beforeAndAfter(route, action) {
  const { sourceMemories: sources = [], sourceMemoryIds = [], newMemory } = action;
  const result = action.action === "DELETE" ? null : newMemory;
  const texts = sources.map((source) => source.text);
  const marked = result ? changedWords(texts, result.text) : { before: texts };
  const before = sources.map((own, at) => memoryBox(route, own.memoryId, own.scope, marked.before[at], own.effectiveAt));
  const gone = sourceMemoryIds.length - sources.length;
  const resultId = action.status === "applied" && action.resultMemoryId;
  const absent = { DELETE: "Kept only as history.", NOOP: "No change." }[action.action] ?? "Its text is gone with its sources.";
  return el(
    "div.change",
    el(
      "div.before",
      el("h4", "Before"),
      before,
      gone > 0 && el("p.absent", `${count(gone, "memory", "memories")} since deleted.`),
      !sourceMemoryIds.length && el("p.absent", "Not remembered."),
    ),
    el(
      "div.after",
      el("h4", "After"),
      result ? memoryBox(route, resultId, action.targetScope, marked.after, result.effectiveAt) : el("p.absent", absent),
    ),
  );
}

function extract({ name, description, instructions }) {
  return facts([["Name", name], ["About", description], ["Text", instructions]]);
}

/** `checkbox` chooses the action and `undo` undoes it, where either can be done. */
export function actionCard(route, action, { checkbox, undo }) {
  const title = el("h3", titleOf(action));
  return el(
    "li.card.action",
    { id: action.actionId, tabindex: -1 },
    el(
      "div.spread",
      checkbox ? el("label.check", checkbox, title) : title,
      el(
        "div.cluster",
        note(`${Math.round(action.confidence * 100)}% confident`),
        action.skippedReason === "undone" ? badge("Undone") : status(action.status),
        undo,
      ),
    ),
    action.reason && el("p.note", { dir: "auto" }, action.reason),
    action.newExtract ? extract(action.newExtract) : beforeAndAfter(route, action),
    action.skippedReason && note(explained(action.skippedReason)),
    action.error && el("p.notice.bad", action.error),
  );
}
