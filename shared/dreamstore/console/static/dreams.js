// A tenant's Dreams, and starting one.

import { callStore, listStore } from "./api.js";
import { el, empty, failure, field, fill, form, meta, note, select } from "./dom.js";
import { moment, status } from "./format.js";
import { paged, panes, row } from "./panes.js";
import { actionTally, dreamDetail, GOALS } from "./review.js";
import { go, scopeOf } from "./route.js";

const newToken = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function starter(route, started) {
  const outcome = el("div");
  let busy = false;
  const submitted = async ({ taskType }) => {
    if (busy) return;
    busy = true;
    try {
      const request = { scopes: [scopeOf(route)], taskType, clientToken: newToken() };
      const { dreamId } = await callStore(route, "CreateMemoryDreamTask", request);
      fill(outcome);
      started(dreamId);
    } catch (error) {
      fill(outcome, failure(error));
    }
    busy = false;
  };
  return form(
    "form",
    submitted,
    el("div.toolbar", field("Goal", select({ name: "taskType" }, Object.entries(GOALS))), el("button.primary", "Start a Dream")),
    outcome,
  );
}

export function dreamsView(route) {
  const summary = (dream) => [
    el("div.spread", el("strong", GOALS[dream.taskType]), status(dream.status)),
    meta(moment(dream.createdAt)),
    meta(actionTally(dream)),
  ];
  const latest = new Map(); // The open Dream is read more often than the list.
  const entry = (dream) => row(route, dream.dreamId, summary(latest.get(dream.dreamId) ?? dream));
  const draw = (dreams) => (dreams.length ? el("ul.rows.boxed", dreams.map(entry)) : note("This tenant has had no Dream yet."));
  const list = el("div");
  const load = () => fill(list, paged(listStore(route, "ListMemoryDreamTasks", "tasks", { scope: scopeOf(route) }), 50, draw).node);
  const changed = (dream) => {
    latest.set(dream.dreamId, dream);
    const listed = list.querySelector(`[data-id="${CSS.escape(dream.dreamId)}"]`);
    if (listed) fill(listed, summary(dream));
  };
  const started = (id) => {
    load();
    go({ ...route, id });
  };
  load();
  return panes(route, {
    shape: "wide-detail",
    list: [starter(route, started), list],
    title: "Dream",
    detail: (chosen) => dreamDetail(chosen, changed),
    hint: empty(
      "A Dream tidies what is remembered",
      "It reads this tenant's memories and proposes changes, such as merging repeats. Nothing changes until you apply them, and you can undo them.",
    ),
  });
}
