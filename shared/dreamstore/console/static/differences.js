// Differences drawn: word by word for a memory, and line by line for a file.

import { diff } from "./diff.js";
import { el, note } from "./dom.js";
import { count } from "./format.js";

const CONTEXT_LINES = 3;
const SEGMENTER = new Intl.Segmenter(undefined, { granularity: "word" });
const TAGS = { removed: "del", added: "ins" };
const SIGNS = { removed: "−", added: "+", same: "" };

const wordsOf = (text) => Array.from(SEGMENTER.segment(text), (part) => part.segment);
const linesOf = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** Neighbours of one kind, gathered. */
function runs(steps) {
  const gathered = [];
  for (const step of steps) {
    if (gathered.at(-1)?.[0].kind === step.kind) gathered.at(-1).push(step);
    else gathered.push([step]);
  }
  return gathered;
}

function highlighted(steps) {
  const bridged = steps.map((step, at) => {
    const [left, right] = [steps[at - 1]?.kind, steps[at + 1]?.kind];
    return step.item === " " && left in TAGS && left === right ? { ...step, kind: left } : step;
  });
  return runs(bridged).map((run) => {
    const [tag, text] = [TAGS[run[0].kind], run.map((step) => step.item).join("")];
    return tag ? el(tag, text) : text;
  });
}

/** Each of `sources` with what `result` drops from it marked, and `result` with what none of them had. */
export function changedWords(sources, result) {
  const fresh = wordsOf(result);
  const edits = sources.map((source) => diff(wordsOf(source), fresh));
  const without = (kind) => edits.map((steps) => steps.filter((step) => step.kind !== kind));
  const results = without("removed");
  const kindAt = (at) => (results.every((steps) => steps[at].kind === "added") ? "added" : "same");
  return {
    before: without("added").map(highlighted),
    after: highlighted(fresh.map((item, at) => ({ item, kind: kindAt(at) }))),
  };
}

function line({ kind, item, old, fresh }) {
  const text = item.replace(/\r?\n$/, "");
  return el(
    `tr.${kind}`,
    el("td.number", old),
    el("td.number", fresh),
    el("td.sign", SIGNS[kind]),
    el("td", el(TAGS[kind] ?? "span", text), kind !== "same" && text === item && el("i.note", " (no line break)")),
  );
}

function folded(run, at, all) {
  const [head, tail] = [at > 0 ? CONTEXT_LINES : 0, at < all.length - 1 ? CONTEXT_LINES : 0];
  const hidden = run.length - head - tail;
  if (run[0].kind !== "same" || hidden <= CONTEXT_LINES) return run.map(line);
  const gap = el("tr.gap", el("td", { colspan: 4 }, count(hidden, "unchanged line")));
  return [run.slice(0, head).map(line), gap, run.slice(run.length - tail).map(line)];
}

export function changedLines(before, after) {
  if (before === after) return note("These two have the same text.");
  let [old, fresh] = [0, 0];
  const steps = diff(linesOf(before), linesOf(after)).map((step) => ({
    ...step,
    old: step.kind !== "added" && ++old,
    fresh: step.kind !== "removed" && ++fresh,
  }));
  const total = (kind) => steps.filter((step) => step.kind === kind).length;
  return [
    note(`${count(total("added"), "line")} added, ${total("removed").toLocaleString("en")} removed`),
    el("table.lines", { "aria-label": "Differences" }, el("tbody", runs(steps).map(folded))),
  ];
}
