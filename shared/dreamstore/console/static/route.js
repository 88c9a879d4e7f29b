// Addresses: `#/view?store=…&app=…&tenant=…&id=…`. A fragment is never sent to the server.

export function currentRoute() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

export function address({ view = "", ...parameters }) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return `#/${view}${query && "?"}${query}`;
}

/** Going to the present address loads it afresh. */
export function go(route) {
  if (location.hash === address(route)) dispatchEvent(new Event("refresh"));
  else location.hash = address(route);
}

/** The address of another view of the same tenant. */
export const beside = ({ store, app, tenant }, view, more) => address({ view, store, app, tenant, ...more });

export function scopeOf({ app, tenant, agent, run }) {
  return { appId: app, tenantId: tenant, agentId: agent || "*", runId: run || "*" };
}
