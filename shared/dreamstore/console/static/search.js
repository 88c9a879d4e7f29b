// Trying a search, and seeing how each result scored.

import { callStore } from "./api.js";
import { announce, el, empty, field, form, meta, note, region, select, stored, warnings } from "./dom.js";
import { count } from "./format.js";
import { fileDetail } from "./files.js";
import { memoryDetail, memoryMeta } from "./memory.js";
import { panes, row } from "./panes.js";
import { go, scopeOf } from "./route.js";
import { inOneScope, scopePicker, scopesOf } from "./scopes.js";

const FOUND_BY = { vector: "by meaning", text: "by keywords", "vector+text": "by meaning and keywords" };
const SIZES = ["10", "25", "50"].map((size) => [size, size]);
const RANKINGS = [["", "On"], ["off", "Off"]];
const EVIDENCE = [["", "Off"], ["on", "On"]];

function scored(hit, ...children) {
  const gauge = (name, value) => [
    el("span", name),
    el("meter", { value, "aria-hidden": "true" }),
    el("span.figure", value.toFixed(3)),
  ];
  return el("div.hit", el("div", children), el("div.gauges", gauge("Score", hit.score), gauge("Similarity", hit.similarity)));
}

async function searchMemories(route, request) {
  const options = { enableRerank: route.rerank !== "off", includeEvidence: route.evidence === "on" };
  const { results, evidence = [], warnings } = await callStore(route, "SearchMemories", { ...request, ...options });
  const shown = ({ unit, ...hit }) => scored(hit, stored(unit.text), meta(unit.date_bucket, ...memoryMeta(unit), FOUND_BY[hit.source]));
  return {
    warnings,
    rows: results.map((hit) => row(route, hit.unit.id, shown(hit))),
    evidence: evidence.map((hit) => el("li.row", shown(hit))),
  };
}

async function searchFiles(route, request) {
  const reply = await callStore(route, "SearchItems", { ...request, type: "memoryfile" });
  const result = (hit) => row(route, hit.itemId, scored(hit, el("code", hit.path), stored(hit.summary)));
  return { ...reply, rows: reply.items.map(result) };
}

async function results(route, search) {
  const found = await search(route, { query: route.q, scope: scopeOf(route), topK: Number(route.top || 10) });
  const tally = count(found.rows.length, "result");
  announce(tally);
  return [
    warnings(found.warnings),
    found.rows.length
      ? [note(tally, ", best first"), el("ol.rows.boxed", found.rows)]
      : empty("Nothing found", "Try other words, or another agent or run."),
    found.evidence?.length > 0 && [note("Evidence: messages behind the results, or that match by themselves"), el("ol.rows.boxed", found.evidence)],
  ];
}

export async function searchView(asked, store) {
  const [scopes, ofFiles] = [await scopesOf(asked), store.storageMode === "filemem"];
  const route = ofFiles ? inOneScope(asked, scopes) : asked;
  const onchange = (event) => route.q && event.target.form.requestSubmit();
  const question = form(
    "form",
    (fields) => go({ ...route, ...fields, id: null }),
    el(
      "div.toolbar",
      field("Query", el("input", { id: "query", name: "q", type: "search", value: route.q, required: true })),
      el("button.primary", { id: "search" }, "Search"),
    ),
    el(
      "div.toolbar.options",
      scopePicker(route, scopes, { exact: ofFiles }),
      field("Results", select({ id: "top", name: "top", onchange }, SIZES, route.top)),
      !ofFiles && field("Reranking", select({ id: "rerank", name: "rerank", onchange }, RANKINGS, route.rerank)),
      !ofFiles && field("Evidence", select({ id: "evidence", name: "evidence", onchange }, EVIDENCE, route.evidence)),
    ),
  );
  const found = route.q
    ? region(() => results(route, ofFiles ? searchFiles : searchMemories))
    : empty("Ask as your agent would", "It gets the same results, in the same order.");
  return panes(route, {
    shape: "wide-list",
    list: [question, found],
    title: ofFiles ? "File" : "Memory",
    detail: ofFiles ? (chosen) => fileDetail(chosen, store) : memoryDetail,
    hint: empty(
      "Reading the scores",
      "Similarity compares meaning alone: it is the cosine of two embeddings. Score is the relevance that reranking gives. ",
      "Without reranking the two are equal, and keywords count towards the order too.",
    ),
  });
}
