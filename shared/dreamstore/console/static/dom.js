// Elements, and the few widgets that every view uses. A string only ever becomes a text node.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `el("p.note", {id: "x", onclick}, "text", node)`. The attributes are optional, and falsy children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of present(children)) node.append(child);
  return node;
}

/** Tell a screen reader what has changed out of its sight. */
export function announce(words) {
  document.getElementById("announcer").textContent = words;
}

/** A heading that the console can move the focus to. */
export const heading = (selector, ...children) => el(selector, { tabindex: -1 }, children);
export const stored = (text) => el("p.stored", { dir: "auto" }, text);
export const badge = (words, tone = "plain") => el(`span.badge.${tone}`, words);
export const meta = (...parts) => el("p.meta", parts.filter(Boolean).map((part) => el("span", part)));
export const note = (...words) => el("p.note", words);
export const warnings = (all = []) => all.map((words) => el("p.notice.warn", words));
export const section = (title, ...children) => el("section", el("h3", title), children);
export const field = (label, control) => el("label.field", el("span", label), control);
export const logo = (size) => el("img", { src: import.meta.resolve("./icon.svg"), alt: "", width: size, height: size });
export const loading = (words = "Loading…") => el("p.loading", words);
export const empty = (title, ...advice) => el("div.empty", el("strong", title), el("p", advice));
export const button = (label, onclick) => el("button", { type: "button", onclick }, label);

/** `options` are pairs of a value and its label. */
export function select(attributes, options, chosen) {
  const choices = options.map(([value, label]) => el("option", { value, selected: value === chosen }, label));
  return el("select", attributes, choices);
}

/** `submitted` gets the fields' values by name. */
export function form(selector, submitted, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submitted(Object.fromEntries(new FormData(event.target)));
  };
  return el(selector, { onsubmit }, children);
}

/** Pairs of a name and a value. Those with no value are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return el("dl.facts", known.map(([name, value]) => [el("dt", name), el("dd", value)]));
}

export function failure(error, retry) {
  return el(
    "div.notice.bad",
    { role: "alert" },
    el("p", error.message),
    error.requestId && el("p.note", "Request ", el("code", error.requestId)),
    retry && button("Try again", retry),
  );
}

/** A box that says it is loading, and then holds what `load` returns, or its error and a way to retry. */
export function region(load) {
  const box = el("div.region", { tabindex: -1 });
  const attempt = async () => {
    if (box.contains(document.activeElement)) box.focus();
    fill(box, loading());
    try {
      fill(box, await load());
    } catch (error) {
      fill(box, failure(error, attempt));
    }
  };
  attempt();
  return box;
}
