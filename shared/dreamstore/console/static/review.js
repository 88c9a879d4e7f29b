// One Dream: waiting for it, then applying and undoing its actions.

import { actionCard, titleOf } from "./action.js";
import { callStore, listStore, pause } from "./api.js";
import { announce, button, el, empty, failure, fill, loading, meta, note, warnings } from "./dom.js";
import { count, moment, status, tokensUsed, words } from "./format.js";
import { paged } from "./panes.js";

export const GOALS = { memory: "Tidy memories", skill: "Distil skills", profile: "Write a profile" };
const UNDER_WAY = ["queued", "running", "planning", "applying"];
const APPLICABLE = ["proposed", "failed"];
const STEP = 100;
const APPLIED_AT_ONCE = 20;
const LONGEST_PAUSE_MS = 5000;

export function actionTally({ actions, status: stage }) {
  const undone = actions.skippedByReason?.undone ?? 0;
  const counts = { ...actions, undone, skipped: actions.skipped - undone };
  const parts = ["proposed", "applied", "undone", "skipped", "failed"].filter((state) => counts[state]);
  if (!parts.length) return !UNDER_WAY.includes(stage) && "No actions";
  return parts.map((state) => `${counts[state].toLocaleString("en")} ${state}`).join(", ");
}

function overview(dream) {
  const { memoryCount, messageCount, scopeCount } = dream.input;
  const refused = Object.values(dream.rejected ?? {}).reduce((sum, n) => sum + n, 0);
  return [
    el("div.spread", el("p.lead", GOALS[dream.taskType]), status(dream.status)),
    meta(
      moment(dream.createdAt),
      `Read ${count(memoryCount, "memory", "memories")} and ${count(messageCount, "message")} in ${count(scopeCount, "run")}`,
      tokensUsed(dream.usage),
      refused > 0 && `${count(refused, "unsafe proposal")} refused`,
    ),
    dream.lastError && el("p.notice.bad", dream.lastError),
    warnings(dream.warnings),
  ];
}

class Review {
  #route;
  #changed;
  #dream;
  #listing;
  #chosen = new Set();
  #busy = false;
  #overview = el("div.region");
  #outcome = el("div.outcome", { tabindex: -1 });
  #body = el("div");
  #bar = el("div");
  node = el("div.region", this.#overview, el("div.pinned", this.#bar, this.#outcome), this.#body);

  constructor(route, changed) {
    [this.#route, this.#changed] = [route, changed];
  }

  #call(operation, fields) {
    return callStore(this.#route, operation, { dreamId: this.#route.id, ...fields });
  }

  /** Read the Dream again, with at least as many of its actions as were on the page. */
  async refresh(pauseMs = 250) {
    this.#dream = await this.#call("GetMemoryDreamTask");
    fill(this.#overview, overview(this.#dream));
    this.#changed(this.#dream);
    if (UNDER_WAY.includes(this.#dream.status)) return this.#wait(pauseMs);
    const shown = Math.max(this.#listing?.entries.length ?? 0, STEP);
    this.#listing = await listStore(this.#route, "ListMemoryDreamActions", "actions", { dreamId: this.#route.id }).more(shown);
    fill(this.#body, paged(this.#listing, STEP, (actions, done) => this.#actions(actions, done)).node);
    if (!this.#busy) announce(`${words(this.#dream.status)}: ${actionTally(this.#dream)}`);
  }

  #wait(pauseMs) {
    if (!this.#body.querySelector(".waiting")) {
      const cancel = () => this.#attempt(() => this.#call("CancelMemoryDreamTask").then(() => ({ done: "The Dream was asked to stop." })));
      fill(this.#body, el("div.waiting", loading("Dreaming…"), button("Cancel", cancel)));
    }
    const again = () => this.refresh(Math.min(pauseMs * 1.5, LONGEST_PAUSE_MS)).catch(failed);
    const failed = (error) => fill(this.#body, failure(error, again));
    pause(pauseMs).then(() => this.node.isConnected && UNDER_WAY.includes(this.#dream.status) && again());
  }

  /**
   * Do `work`, say how it went, and show the Dream as it now is: a failure may come after some of it was done.
   * The focus then goes back to `action`, if the work was on one.
   */
  async #attempt(work, action) {
    if (this.#busy) return;
    this.#busy = true;
    fill(this.#outcome, loading("Working…")).focus({ preventScroll: true });
    const said = await work().then((summary) => this.#report(summary), failure);
    await this.refresh().catch((error) => fill(this.#body, failure(error, () => this.#attempt(async () => ({ done: "Reloaded." })))));
    fill(this.#outcome, said);
    if (action) document.getElementById(action.actionId)?.focus({ preventScroll: true });
    this.#busy = false;
  }

  /** `shortfall` tells of what was asked for and not done. */
  #report({ done, shortfall }) {
    const said = shortfall ? `${done} ${shortfall}` : done;
    announce(said);
    return el(shortfall ? "p.notice.warn" : "p.notice.good", said);
  }

  async #apply() {
    const [waiting, total] = [[...this.#chosen], this.#chosen.size];
    let applied = 0;
    while (waiting.length) {
      const actionIds = waiting.splice(0, APPLIED_AT_ONCE);
      applied += (await this.#call("ApplyMemoryDreamActions", { actionIds, applier: "console" })).applied;
    }
    const shortfall = applied < total && `${total - applied} could not be applied; each says why.`;
    return { done: `Applied ${count(applied, "action")}.`, shortfall };
  }

  async #undo(actionIds) {
    const { undone, results } = await this.#call("UndoMemoryDreamActions", { actionIds });
    const reasons = new Set(results.filter((result) => result.status !== "undone").map((result) => result.reason ?? result.status));
    const shortfall = reasons.size > 0 && `${results.length - undone} could not be undone: ${[...reasons].join("; ")}.`;
    return { done: `Undid ${count(undone, "action")}.`, shortfall };
  }

  #actions(actions, done) {
    if (!actions.length) {
      return this.#dream.status === "completed" ? empty("Nothing to propose", "The Dream found nothing to change.") : note("No actions.");
    }
    const reviewable = this.#dream.taskType === "memory";
    const boxes = new Map();
    const card = (action) => {
      const checkbox = reviewable && APPLICABLE.includes(action.status) && el("input", { type: "checkbox" });
      if (checkbox) boxes.set(action.actionId, checkbox);
      const undoOne = () => this.#attempt(() => this.#undo([action.actionId]), action);
      const undo = reviewable && action.status === "applied" && button("Undo", undoOne);
      if (undo) undo.ariaLabel = `Undo: ${titleOf(action)}`;
      return actionCard(this.#route, action, { checkbox, undo });
    };
    const cards = el("ol.stack", actions.map(card));
    fill(this.#bar, reviewable && this.#controls(boxes, done));
    return cards;
  }

  /** `boxes` are the checkboxes of the actions that can be applied, by id. */
  #controls(boxes, done) {
    const apply = el("button.primary", { type: "button", onclick: () => this.#attempt(() => this.#apply()) });
    const all = el("input", { type: "checkbox" });
    const tally = () => {
      this.#chosen = new Set([...boxes.keys()].filter((id) => boxes.get(id).checked));
      const { size } = this.#chosen;
      Object.assign(all, { checked: size === boxes.size, indeterminate: size > 0 && size < boxes.size });
      Object.assign(apply, { disabled: !size, textContent: size ? `Apply ${count(size, "action")}` : "Apply" });
    };
    all.addEventListener("change", () => {
      for (const box of boxes.values()) box.checked = all.checked;
      tally();
    });
    for (const [id, box] of boxes) {
      box.checked = this.#chosen.has(id);
      box.addEventListener("change", tally);
    }
    tally();
    const undoAll = this.#dream.actions.applied > 0 && button("Undo all", () => this.#attempt(() => this.#undo()));
    const choosing = boxes.size > 0 && el("label.check", all, done ? "Choose all" : "Choose all that are loaded");
    return el("div.controls.spread", choosing || note(actionTally(this.#dream)), el("div.cluster", undoAll, choosing && apply));
  }
}

/** `changed` hears of each reading of the Dream. */
export async function dreamDetail(route, changed) {
  const review = new Review(route, changed);
  await review.refresh();
  return review.node;
}
