// A scope's files, and the differences between their versions.

import { callStore, ifMissing, listStore } from "./api.js";
import { changedLines } from "./differences.js";
import { el, empty, field, fill, meta, note, region, section, select } from "./dom.js";
import { count, moment, toTheSecond, words } from "./format.js";
import { paged, panes, row } from "./panes.js";
import { scopeOf } from "./route.js";
import { inOneScope, scopePicker, scopesOf } from "./scopes.js";

// Naming a view selects the current form of the protocol, which every store speaks.
const within = (route, view) => ({ type: "memoryfile", scope: scopeOf(route), view });
const hasVersions = (store) => store.storageMode === "filemem";
const size = (file) => count(file.contentSizeBytes, "byte");

async function textOf(route, version) {
  if (!version || version.operation === "deleted") return "";
  const read = await callStore(route, "GetItemVersion", { ...within(route, "full"), versionId: version.versionId });
  return read.redacted ? null : (read.content ?? "");
}

async function compared(route, from, to) {
  const [before, after] = await Promise.all([textOf(route, from), textOf(route, to)]);
  if (before === null || after === null) return note("A redacted version has no text to compare.");
  const renamed = from && from.path !== to.path && note("Renamed from ", el("code", from.path), " to ", el("code", to.path));
  return [renamed, changedLines(before, after)];
}

/** `versions` are newest first. The pair that the reader chose outlives the loading of more. */
function comparison(route) {
  const chosen = { from: "1", to: "0" };
  return (versions, done) => {
    if (!versions.length) return note("No version is kept.");
    const label = ({ createdAt, operation, redacted }) =>
      `${toTheSecond(createdAt)}, ${redacted ? "redacted" : operation}`;
    const options = versions.map((version, at) => [String(at), `${done ? `${versions.length - at}. ` : ""}${label(version)}`]);
    const result = el("div");
    const compare = () => fill(result, region(() => compared(route, versions[chosen.from], versions[chosen.to])));
    const picker = (end, choices) => {
      const onchange = (event) => {
        chosen[end] = event.target.value;
        compare();
      };
      return field(words(end), select({ onchange }, choices, chosen[end]));
    };
    const nothing = [String(versions.length), "An empty file"];
    return [el("div.toolbar", picker("from", [...options, nothing]), picker("to", options)), compare()];
  };
}

export async function fileDetail(route, store) {
  const file = await callStore(route, "GetItem", { ...within(route, "full"), itemId: route.id }).catch(ifMissing);
  const text = file && [
    el("div.lead", el("code", file.path)),
    meta(size(file), ["Changed ", moment(file.updatedAt)]),
    file.content ? el("pre.file", { tabindex: 0, dir: "auto" }, file.content) : note("The file is empty."),
  ];
  const shown = text ?? el("p.notice.warn", "This file has been deleted, or was never here.");
  if (!hasVersions(store)) return [shown, note("A view is made from the memories at each read, so it has no versions.")];
  const versions = listStore(route, "ListItemVersions", "versions", { ...within(route, "basic"), itemId: route.id });
  return [shown, section("Compare versions", paged(versions, 100, comparison(route)).node)];
}

function deletedFiles(route) {
  const listing = listStore(route, "ListItemVersions", "versions", { ...within(route, "basic"), operation: "deleted" });
  const entry = (last) =>
    row(route, last.itemId, el("code", last.path || "Redacted"), meta(["Deleted ", moment(last.createdAt)]));
  const draw = (all) => (all.length ? el("ul.rows.boxed", all.map(entry)) : note("None."));
  const box = el("details", el("summary", "Deleted files"));
  box.addEventListener("toggle", () => box.append(paged(listing, 100, draw).node), { once: true });
  return box;
}

export async function filesView(asked, store) {
  const scopes = await scopesOf(asked);
  const route = inOneScope(asked, scopes);
  const none = empty("No files here", hasVersions(store) ? "An agent writes them with AddItem." : "Views appear with the first memory.");
  if (!route.run) return { node: none };
  const entry = (file) => row(route, file.itemId, el("code", file.path), meta(size(file), moment(file.updatedAt)));
  const draw = (files) => (files.length ? el("ul.rows.boxed", files.map(entry)) : none);
  return panes(route, {
    shape: "wide-detail",
    list: [
      el("div.toolbar", scopePicker(route, scopes, { exact: true })),
      paged(listStore(route, "ListItems", "items", within(route, "basic")), 500, draw).node,
      hasVersions(store) && deletedFiles(route),
    ],
    title: "File",
    detail: (chosen) => fileDetail(chosen, store),
    hint: empty("Choose a file", hasVersions(store) ? "You can read it, and compare any two versions." : "Each is a view of the memories."),
  });
}
