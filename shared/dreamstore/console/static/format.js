// Numbers, times and the API's codes, as people read them.

import { badge, el } from "./dom.js";

export const DEFAULT = "__default__";
const MOMENT = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
const SECOND = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "medium" });
const TONES = {
  completed: "good",
  applied: "good",
  proposed: "accent",
  failed: "bad",
  completed_with_failures: "warn",
  needs_reconcile: "warn",
};

export const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
export const words = (code) => code.charAt(0).toUpperCase() + code.slice(1).toLowerCase().replaceAll("_", " ");
export const status = (code) => badge(words(code), TONES[code]);
export const moment = (iso) => el("time", { datetime: iso, title: iso }, MOMENT.format(new Date(iso)));
export const toTheSecond = (iso) => SECOND.format(new Date(iso));
export const named = (id) => (id === DEFAULT ? "(default)" : id);
export const scopeName = ({ agentId, runId }) => (agentId === DEFAULT ? named(runId) : `${agentId} / ${named(runId)}`);
export const scopeFacts = ({ agentId, runId }) => [["Agent", agentId !== DEFAULT && agentId], ["Run", named(runId)]];
export const newestFirst = (entries, time) => entries.toSorted((a, b) => Date.parse(b[time]) - Date.parse(a[time]));

export function tokensUsed(usage) {
  if (!usage?.calls) return null;
  return `${count(usage.calls, "call")}, ${count(usage.inputTokens + usage.outputTokens, "token")}`;
}
