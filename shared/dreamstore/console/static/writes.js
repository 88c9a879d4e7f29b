// A tenant's writes, and why each kept or dropped its candidates.

import { callStore, ifMissing, listStore } from "./api.js";
import { badge, el, empty, facts, meta, note, region, section, stored } from "./dom.js";
import { count, moment, newestFirst, scopeFacts, scopeName, status, tokensUsed } from "./format.js";
import { findMessages, quoted } from "./messages.js";
import { paged, panes, row } from "./panes.js";
import { explained } from "./reasons.js";
import { beside, scopeOf } from "./route.js";
import { scopePicker, scopesOf } from "./scopes.js";

const STEP = 300;
const AT_ONCE = 5;
const OUTCOMES = {
  ADD: { label: "Kept", tone: "good", result: "Memory" },
  UPDATE: { label: "Kept as an update", tone: "good", result: "Memory", target: "Replaced" },
  MERGE: { label: "Merged", tone: "good", result: "Memory", target: "Merged with" },
  HISTORY: { label: "Kept as history", tone: "accent", result: "Earlier state", target: "Still holds" },
  DELETE: { label: "Retracted", tone: "warn", target: "Retracted" },
  NOOP: { label: "Already known", result: "Stored as", dropped: true },
  REJECT: { label: "Dropped", dropped: true },
};
const MODES = { verbatim: "The speaker's own words, with no language model", model: "A language model" };

function tally({ decisions }) {
  const dropped = decisions.filter((decision) => OUTCOMES[decision.outcome].dropped).length;
  return decisions.length > 0 && `${decisions.length - dropped} kept, ${dropped} dropped`;
}

/** A few at a time, as a deployment limits the rate of requests. A deleted memory maps to null. */
async function memoriesNamed(route, decisions) {
  const waiting = [...new Set(decisions.flatMap(({ memoryId, targetIds = [] }) => [memoryId, ...targetIds]))];
  const found = new Map();
  const read = async (memoryId) => {
    if (memoryId) found.set(memoryId, (await callStore(route, "GetMemory", { memoryId }).catch(ifMissing))?.memory);
  };
  while (waiting.length) await Promise.all(waiting.splice(0, AT_ONCE).map(read));
  return found;
}

function decisionCard(route, decision, messages, memories) {
  const { label, tone, result, target = "Compared with" } = OUTCOMES[decision.outcome];
  const link = (id, words) =>
    memories.get(id)
      ? el("a", { href: beside(route, "memories", { id }), dir: "auto" }, words ?? memories.get(id).text)
      : "A memory that has since been deleted";
  const said = decision.messageIds.flatMap((id) => messages.get(id));
  const isAsSaid = said.some((message) => message.content === memories.get(decision.memoryId)?.text);
  const refusal = decision.proposed && `The model proposed ${decision.proposed}, which was refused. `;
  return el(
    "li.card",
    el("p.verdict", badge(label, tone), el("span", refusal, explained(decision.reason)), isAsSaid && link(decision.memoryId, "Open the memory")),
    decision.messageIds.map((id) => quoted(messages.get(id))),
    facts([
      ["Candidate", decision.text && stored(decision.text)],
      ["Mended", decision.repair && explained(decision.repair)],
      [result, result && !isAsSaid && decision.memoryId && link(decision.memoryId)],
      ...(decision.targetIds ?? []).map((id) => [target, link(id)]),
    ]),
  );
}

async function decisionCards(route, { decisions, scope, status: stage }) {
  if (!decisions.length) return note(stage === "completed" ? "It held no new message." : "Nothing has been decided yet.");
  const [messages, memories] = await Promise.all([
    findMessages(route, scope, decisions.flatMap((decision) => decision.messageIds)),
    memoriesNamed(route, decisions),
  ]);
  return el("ol.stack", decisions.map((decision) => decisionCard(route, decision, messages, memories)));
}

async function writeDetail(route) {
  const { task } = await callStore(route, "GetMemoryTask", { requestId: route.id });
  return [
    task.lastError && el("p.notice.warn", task.lastError),
    facts([
      ["Status", status(task.status)],
      ["Written", moment(task.createdAt)],
      ...scopeFacts(task.scope),
      ["Extraction", MODES[task.extractionMode]],
      ["Model use", tokensUsed(task.usage)],
      ["Id", el("code", task.requestId)],
    ]),
    section("Decisions", region(() => decisionCards(route, task))),
  ];
}

export async function writesView(route) {
  const entry = (task) =>
    row(
      route,
      task.requestId,
      el("div.spread", el("strong", scopeName(task.scope)), task.status !== "completed" && status(task.status)),
      meta(moment(task.createdAt)),
      meta(count(task.acceptedMessages, "message"), tally(task)),
    );
  const draw = (tasks, done) =>
    tasks.length
      ? [
          note(count(tasks.length, "write"), !done && " so far. They load run by run."),
          el("ul.rows.boxed", newestFirst(tasks, "createdAt").map(entry)),
        ]
      : empty("No writes here", "Each call of AddMemories is listed once it is made.");
  const list = paged(listStore(route, "ListMemoryTasks", "tasks", { scope: scopeOf(route) }), STEP, draw);
  return panes(route, {
    shape: "wide-detail",
    list: [el("div.toolbar", scopePicker(route, await scopesOf(route))), list.node],
    title: "Write",
    detail: writeDetail,
    hint: empty("Choose a write", "You will see why it kept or dropped each thing that was said."),
  });
}
