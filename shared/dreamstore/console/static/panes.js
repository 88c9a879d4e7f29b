// A list on one side and the chosen entry on the other.

import { announce, button, el, failure, fill, heading, loading, region } from "./dom.js";
import { address } from "./route.js";

/** A link that opens an entry beside its list. */
export function row(route, id, ...children) {
  return el("li", el("a.row", { href: address({ ...route, id }), "data-id": id }, children));
}

/** Draws a listing, and offers `step` more entries or so at a time. `draw` gets all that have been read. */
export function paged(listing, step, draw) {
  const [drawn, footer] = [el("div"), el("div.more", { tabindex: -1 })];
  const redraw = () => {
    fill(drawn, draw(listing.entries, listing.done));
    fill(footer, !listing.done && button("Load more", more));
  };
  const more = async () => {
    fill(footer, loading()).focus({ preventScroll: true });
    try {
      await listing.more(step);
      redraw();
      announce(listing.done ? "All are loaded" : "More are loaded");
    } catch (error) {
      fill(footer, failure(error, more));
    }
  };
  const first = () => {
    redraw();
    return [drawn, footer];
  };
  const isRead = listing.done || listing.entries.length > 0;
  const node = isRead ? el("div.region", first()) : region(() => listing.more(step).then(first));
  return { node, redraw: () => drawn.isConnected && redraw() };
}

function markChosen(panes) {
  for (const link of panes.querySelectorAll("a.row")) {
    link.ariaCurrent = link.dataset.id === panes.dataset.id ? "true" : null;
  }
}

function moveAmongRows(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches("a.row")) return;
  const rows = [...event.currentTarget.querySelectorAll("a.row")];
  rows[rows.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}

/**
 * Returns a view whose `open(id)` changes the detail and leaves the list as it is.
 * `shape` is "wide-list" or "wide-detail", and `hint` stands in for the detail until an entry is chosen.
 */
export function panes(route, { shape, list, title, detail, hint }) {
  const closed = address({ ...route, id: null });
  const closeOnEscape = (event) => {
    if (event.key === "Escape" && node.dataset.id && !event.target.matches("[type=search]")) location.hash = closed;
  };
  const side = el("section.detail", { "aria-label": title });
  const main = el("div.list", { onkeydown: moveAmongRows }, list);
  const node = el(`div.panes.${shape}`, { onkeydown: closeOnEscape }, main, side);
  new MutationObserver(() => markChosen(node)).observe(main, { childList: true, subtree: true });

  const show = (id = "") => {
    node.dataset.id = id;
    node.classList.toggle("open", Boolean(id));
    markChosen(node);
    if (!id) return fill(side, hint);
    const top = el("header", heading("h2", title), el("a.quiet", { href: closed }, "Close"));
    return fill(side, top, region(() => detail({ ...route, id })));
  };
  const open = (id) => {
    const left = main.querySelector("a.row[aria-current]");
    show(id);
    (id ? side.querySelector("h2") : (left ?? document.querySelector("h1"))).focus();
  };
  show(route.id);
  return { node, open };
}
