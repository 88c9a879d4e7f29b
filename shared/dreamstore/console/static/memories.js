// A tenant's memories on a timeline.

import { listStore } from "./api.js";
import { announce, el, empty, field, meta, note, stored } from "./dom.js";
import { count, newestFirst } from "./format.js";
import { memoryDetail, memoryMeta } from "./memory.js";
import { paged, panes, row } from "./panes.js";
import { scopeOf } from "./route.js";
import { scopePicker, scopesOf } from "./scopes.js";

const STEP = 1000;
const MONTH = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

// A bucket is a year, a month or a day: as much as is known, in the speaker's own time zone.
const monthName = (bucket) => (/^\d{4}-\d\d$/.test(bucket) ? MONTH.format(new Date(bucket)) : bucket || "Undated");
const dayName = (bucket) => (/^\d{4}-\d\d-\d\d$/.test(bucket) ? DAY.format(new Date(bucket)) : "");

function timeline(route, memories) {
  const entry = (memory) => row(route, memory.id, stored(memory.text), meta(...memoryMeta(memory)));
  const day = ([bucket, own]) => el("div.day", el("span.date", dayName(bucket)), el("ul.rows", own.map(entry)));
  const month = ([bucket, own]) => [
    el("h2", monthName(bucket)),
    [...Map.groupBy(own, (memory) => memory.date_bucket)].map(day),
  ];
  const months = Map.groupBy(newestFirst(memories, "effective_at"), (memory) => memory.date_bucket.slice(0, 7));
  return el("div.timeline", [...months].map(month));
}

export async function memoriesView(route) {
  const filter = el("input", { type: "search", oninput: () => list.redraw() });
  const draw = (memories, done) => {
    if (!memories.length) {
      return empty("No memories here", "Add one with ", el("code", "dreamstore add"), ", or see Writes for what was dropped.");
    }
    const wanted = filter.value.toLowerCase().match(/\S+/g);
    const shown = memories.filter((memory) => !wanted || wanted.every((word) => memory.text.toLowerCase().includes(word)));
    const tally = `${wanted ? `${shown.length.toLocaleString("en")} of ` : ""}${count(memories.length, "memory", "memories")}`;
    announce(tally);
    return [
      note(tally, !done && " so far. They load run by run, so newer ones may be among the rest."),
      shown.length ? timeline(route, shown) : empty(`No memory ${done ? "" : "so far "}has these words`, done ? "Search also finds them by meaning." : "Load more, or use Search, which reads them all."),
    ];
  };
  const list = paged(listStore(route, "ListMemories", "memories", { scope: scopeOf(route) }), STEP, draw);
  return panes(route, {
    shape: "wide-list",
    list: [el("div.toolbar", field("Filter by words", filter), scopePicker(route, await scopesOf(route))), list.node],
    title: "Memory",
    detail: memoryDetail,
    hint: empty("Choose a memory", "You will see the messages that it came from, and how it has changed."),
  });
}
