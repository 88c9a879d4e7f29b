// The frame around every view, and the choice of view for an address.

import { callStore, hasKey, ifMissing, signOut } from "./api.js";
import { button, el, empty, failure, fill, heading, logo } from "./dom.js";
import { dreamsView } from "./dreams.js";
import { filesView } from "./files.js";
import { named } from "./format.js";
import { memoriesView } from "./memories.js";
import { address, beside, currentRoute } from "./route.js";
import { searchView } from "./search.js";
import { signInView } from "./signin.js";
import { storesView, tenantsView } from "./stores.js";
import { writesView } from "./writes.js";

const WITH_MEMORIES = ["ots", "file+ots"];
const TABS = [
  { view: "memories", title: "Memories", draw: memoriesView, modes: WITH_MEMORIES },
  { view: "writes", title: "Writes", draw: writesView, modes: WITH_MEMORIES },
  { view: "dreams", title: "Dreams", draw: dreamsView, modes: WITH_MEMORIES },
  { view: "files", title: "Files", draw: filesView, modes: ["file+ots", "filemem"] },
  { view: "search", title: "Search", draw: searchView, modes: [...WITH_MEMORIES, "filemem"] },
];

const app = document.getElementById("app");
let shown = null; // The view on the page, unless another is on its way.
let turn = 0;

const placeOf = (route) => address({ ...route, id: null }).split(/[?&]/).sort().join();

function topBar(route) {
  const crumb = (href, ...label) => el("li", el("a", { href }, label));
  return el(
    "header.top",
    el("button.skip", { type: "button", onclick: () => app.querySelector("h1").focus() }, "Skip to content"),
    el(
      "nav",
      { "aria-label": "Breadcrumb" },
      el(
        "ol.crumbs",
        crumb("#/", logo(24), el("strong", "Dreamstore")),
        route.store && crumb(address({ view: "tenants", store: route.store }), route.store),
        route.app && route.tenant && el("li", el("bdi", named(route.tenant)), el("span.badge", "app: ", named(route.app))),
      ),
    ),
    button("Sign out", () => signOut()),
  );
}

function tabBar(route, tabs) {
  const link = ({ view, title }) => el("a", { href: beside(route, view), "aria-current": view === route.view && "page" }, title);
  return el("nav.tabs", { "aria-label": "Views" }, tabs.map(link));
}

function notFound(why) {
  return { title: "Not found", node: [heading("h1", "Not found"), empty(why, el("a", { href: "#/" }, "Go to the stores"))] };
}

async function viewOf(route) {
  if (!route.view) return { title: "Stores", ...storesView() };
  const store = route.store && (await callStore(route, "GetMemoryStore").catch(ifMissing));
  if (route.store && !store) return notFound("This store has been deleted, or never existed");
  if (store && route.view === "tenants") return { title: "Tenants", ...tenantsView(route, store) };
  const tabs = TABS.filter((tab) => route.app && route.tenant && tab.modes.includes(store?.storageMode));
  const tab = tabs.find(({ view }) => view === route.view);
  if (!tab) return notFound("There is nothing at this address");
  const { node, open } = await tab.draw(route, store);
  const title = `${tab.title} of ${named(route.tenant)}`;
  return { title, tabs: tabBar(route, tabs), node: [heading("h1.unseen", title), node], open };
}

/** The last view stays until the next can be drawn, so that a control in use keeps the focus. */
async function render(event) {
  const [route, mine] = [currentRoute(), ++turn];
  if (event?.type === "hashchange" && shown?.open && shown.place === placeOf(route)) return shown.open(route.id);
  shown = null;
  app.ariaBusy = hasKey();
  if (!hasKey()) {
    document.title = "Sign in · Dreamstore";
    fill(app, el("main", signInView(event?.detail)));
    return document.getElementById("key").focus();
  }
  const failed = (error) => ({ title: "Error", node: [heading("h1", "This page could not be shown"), failure(error, render)] });
  const view = await viewOf(route).catch(failed);
  if (mine !== turn) return;
  const focused = document.activeElement.id;
  shown = { ...view, place: placeOf(route) };
  document.title = `${view.title} · Dreamstore`;
  fill(app, topBar(route), view.tabs, el("main", view.node)).ariaBusy = false;
  scrollTo(0, 0);
  (document.getElementById(focused) ?? app.querySelector(".open .detail h2") ?? app.querySelector("h1")).focus();
}

for (const change of ["hashchange", "keychange", "refresh"]) addEventListener(change, render);
render();
