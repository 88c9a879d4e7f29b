// Narrowing a view to one of a tenant's agents and runs.

import { listStore } from "./api.js";
import { field, select } from "./dom.js";
import { scopeName } from "./format.js";
import { go, scopeOf } from "./route.js";

const OFFERED = 500;
const valueOf = (agent = "", run = "") => JSON.stringify([agent, run]);

export async function scopesOf(route) {
  const scope = scopeOf({ app: route.app, tenant: route.tenant });
  return (await listStore(route, "ListMemoryStoreScopes", "scopes", { scope }).more(OFFERED)).entries;
}

/** Files are read a scope at a time, so their views start at the first. */
export function inOneScope(route, [first]) {
  return route.run || !first ? route : { ...route, agent: first.agentId, run: first.runId };
}

export function scopePicker(route, scopes, { exact = false } = {}) {
  const options = new Map(exact ? [] : [[valueOf(), "All agents and runs"]]);
  const current = route.agent ? [scopeOf(route)] : [];
  for (const scope of [...scopes, ...current]) options.set(valueOf(scope.agentId, scope.runId), scopeName(scope));
  const onchange = (event) => {
    const [agent, run] = JSON.parse(event.target.value);
    go({ ...route, agent, run, id: null });
  };
  const chosen = route.agent ? valueOf(route.agent, route.run || "*") : valueOf();
  const label = scopes.length < OFFERED ? "Agent / run" : `Agent / run (the first ${scopes.length})`;
  return field(label, select({ id: "scope", onchange }, [...options], chosen));
}
