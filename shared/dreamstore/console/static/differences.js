// Differences drawn: word by word for a memory, and line by line for a file.

import { diff } from "./diff.js";
import { button, el, fill, note } from "./dom.js";
import { count } from "./format.js";

const CONTEXT_LINES = 3;
const LINES_AT_ONCE = 1000;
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
  const edits = sources.map((source) => diff(wordsOf(source), fresh).steps);
  const without = (kind) => edits.map((steps) => steps.filter((step) => step.kind !== kind));
  const results = without("removed");
  const kindAt = (at) => (results.every((steps) => steps[at].kind === "added") ? "added" : "same");
  return {
    before: without("added").map(highlighted),
    after: highlighted(fresh.map((item, at) => ({ item, kind: kindAt(at) }))),
  };
}

/** Where as many lines were added as removed, each is paired with the one that it replaces. */
function pairLines(run, at, all) {
  const removed = all[at - 1];
  if (run[0].kind !== "added" || removed?.[0].kind !== "removed" || removed.length !== run.length) return;
  run.forEach((step, n) => {
    const pair = [removed[n], step];
    for (const own of pair) own.pair = pair;
  });
}

function lineText({ kind, item, pair }) {
  const bare = (text) => text.replace(/\r?\n$/, "");
  if (!pair) return bare(item);
  const { before, after } = changedWords([bare(pair[0].item)], bare(pair[1].item));
  return kind === "added" ? after : before[0];
}

/** A line's ending is named where it may be all that changed. */
function ending({ kind, item, pair }) {
  if (kind === "same") return null;
  if (!item.endsWith("\n")) return " (no line break)";
  return item.endsWith("\r\n") && pair?.some((own) => !own.item.endsWith("\r\n")) && " (CRLF)";
}

function line(step) {
  if (step.hidden) return el("tr.gap", el("td", { colspan: 4 }, count(step.hidden, "unchanged line")));
  return el(
    `tr.${step.kind}`,
    el("td.number", step.old),
    el("td.number", step.fresh),
    el("td.sign", SIGNS[step.kind]),
    el("td", el("bdi", lineText(step)), ending(step) && el("i.note", ending(step))),
  );
}

function folded(run, at, all) {
  const [head, tail] = [at > 0 ? CONTEXT_LINES : 0, at < all.length - 1 ? CONTEXT_LINES : 0];
  const hidden = run.length - head - tail;
  if (run[0].kind !== "same" || hidden <= CONTEXT_LINES) return run;
  return [...run.slice(0, head), { hidden }, ...run.slice(run.length - tail)];
}

/** A file may have 100,000 lines, which is too many to lay out at once. */
function lineTable(steps) {
  const [body, footer] = [el("tbody"), el("div.more", { tabindex: -1 })];
  const extend = () => {
    body.append(...steps.splice(0, LINES_AT_ONCE).map(line));
    if (footer.isConnected) footer.focus({ preventScroll: true });
    fill(footer, steps.length > 0 && button(`Show more (${count(steps.length, "line")} left)`, extend));
  };
  extend();
  return [el("table.lines", { "aria-label": "Differences" }, body), footer];
}

export function changedLines(before, after) {
  if (before === after) return note("These two have the same text.");
  let [old, fresh] = [0, 0];
  const { steps, isShortest } = diff(linesOf(before), linesOf(after));
  const numbered = runs(
    steps.map((step) => ({ ...step, old: step.kind !== "added" && ++old, fresh: step.kind !== "removed" && ++fresh })),
  );
  numbered.forEach(pairLines);
  const total = (kind) => steps.filter((step) => step.kind === kind).length;
  return [
    note(
      `${count(total("added"), "line")} added, ${total("removed").toLocaleString("en")} removed`,
      !isShortest && ". So much differs that all from the first change to the last is shown as replaced.",
    ),
    lineTable(numbered.flatMap(folded)),
  ];
}
