// The way in: the stores that the key reaches, and the tenants of one.

import { Listing, listStore } from "./api.js";
import { badge, el, empty, field, form, heading, meta, note } from "./dom.js";
import { count, DEFAULT, moment, named } from "./format.js";
import { paged } from "./panes.js";
import { address, go } from "./route.js";

const KINDS = { ots: "Memories", "file+ots": "Memories and views", filemem: "Files" };

const card = (route, ...children) => el("li", el("a.card", { href: address(route) }, children));
const firstView = (store) => (store.storageMode === "filemem" ? "files" : "memories");

function storeCard(store) {
  return card(
    { view: "tenants", store: store.memoryStoreName },
    el("div.spread", el("strong", store.memoryStoreName), badge(KINDS[store.storageMode], "accent")),
    store.description && note(store.description),
    meta(["Created ", moment(store.createdAt)]),
  );
}

export function storesView() {
  const draw = (stores) =>
    stores.length
      ? el("ul.cards", stores.map(storeCard))
      : empty("No stores", "This key reaches none. For one to look around in, run ", el("code", "dreamstore demo"));
  const stores = paged(new Listing("ListMemoryStores", "stores"), 100, draw);
  return { node: [heading("h1", "Stores"), el("p.intro", "A store holds memories or files for any number of tenants."), stores.node] };
}

function tenantsOf(scopes) {
  return [...Map.groupBy(scopes, (scope) => JSON.stringify([scope.appId, scope.tenantId])).values()];
}

export function tenantsView(route, store) {
  const inside = { view: firstView(store), store: route.store };
  const tenantCard = (scopes, isWhole) => {
    const [{ appId, tenantId }] = scopes;
    const runs = `${isWhole ? "" : "at least "}${count(scopes.length, "run")}`;
    return card(
      { ...inside, app: appId, tenant: tenantId },
      el(
        "div.tenant",
        el("span.initial", { "aria-hidden": "true" }, named(tenantId).match(/[\p{L}\p{N}]/u)?.[0] ?? "#"),
        el("div", el("strong", named(tenantId)), meta(`app: ${named(appId)}`, runs)),
      ),
    );
  };
  const draw = (scopes, done) => {
    const cards = tenantsOf(scopes).map((own, at, all) => tenantCard(own, done || at < all.length - 1));
    return cards.length ? el("ul.cards", cards) : empty("No tenants", "A tenant appears with its first write.");
  };
  const scope = { appId: "*", tenantId: "*", agentId: "*", runId: "*" };
  const byName = form(
    "form.toolbar",
    (fields) => go({ ...inside, app: fields.app || DEFAULT, tenant: fields.tenant || DEFAULT }),
    field("App id", el("input", { name: "app", placeholder: named(DEFAULT) })),
    field("Tenant id", el("input", { name: "tenant", placeholder: named(DEFAULT) })),
    el("button", "Open"),
  );
  return {
    node: [
      heading("h1", `Tenants of ${route.store}`),
      el("p.intro", "A tenant is whoever the memories belong to: most often, one user of your app."),
      paged(listStore(route, "ListMemoryStoreScopes", "scopes", { scope }), 500, draw).node,
      el("details.by-name", el("summary", "Open a tenant by its id"), byName),
    ],
  };
}
