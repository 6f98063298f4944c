// Keeps a trial boot from the model and from the user's stores, without switching any row off.

import { join } from "node:path";

import { around, isLoopback, onServiceClass, parseUrl, portOf } from "./hooks.js";

// The config keys under which dsh's stores keep their data. Opening a database of sessions upgrades it for good.
const STORE = /^@deepseek-ai\/dsh-(session-persistence|session-query|storage)-/;
const STORE_KEYS = ["root", "path"];
// The first row of each of these gets its usual folder in the scratch home, which holds the stand-ins for damaged files.
const USUAL_FOLDERS = {
  "@deepseek-ai/dsh-storage-json": "storages",
  "@deepseek-ai/dsh-session-persistence-jsonl": "sessions",
};

/** Whether a connection goes to a `baseURL` that is anywhere in `config`. */
export function isEndpointIn(config, host, port) {
  if (typeof config !== "object" || !config) return false;
  const url = typeof config.baseURL === "string" ? parseUrl(config.baseURL) : undefined;
  const isSameHost = url && (url.hostname === host || (isLoopback(url.hostname) && isLoopback(host)));
  if (isSameHost && portOf(url) === port) return true;
  return Object.values(config).some((value) => isEndpointIn(value, host, port));
}

/** Leave the one-shot task of `headless` waiting for ever, and every model call to a service that is not `covered`. */
export function holdModelCalls(root, covered = () => false) {
  const never = new Promise(() => {});
  function gate(_, next) {
    return covered(this) ? next() : { [Symbol.asyncIterator]: () => ({ next: () => never }) };
  }
  root.on("llm/stream", gate, { global: true, prepend: true });
  // Otherwise its runner could end the process, on an error in its turn, before the report is written.
  onServiceClass(root, "agents", "create", (prototype) =>
    around(prototype, "create", (agents, call) =>
      agents.ctx?.fiber?.entry?.options.name === "@deepseek-ai/dsh-headless" ? never : call(),
    ),
  );
}

/** Keep the probe's agents out of the user's stores, which may lie outside the home. */
export function divertStores(root, folder) {
  let count = 0;
  const firstRows = {};
  function divert(_, next) {
    const config = next();
    const name = this.entry?.options.name;
    if (this.parent.fiber.entry === this.entry || !STORE.test(name)) return config;
    const places = STORE_KEYS.filter((key) => typeof config?.[key] === "string" && !/^(\s*|:memory:)$/.test(config[key]));
    if (!places.length) return config;
    const usual = (firstRows[name] ??= this.entry) === this.entry && USUAL_FOLDERS[name];
    const scratch = () => (usual ? join(process.env.DSH_HOME, usual) : join(folder, `store-${(count += 1)}`));
    return { ...config, ...Object.fromEntries(places.map((key) => [key, scratch()])) };
  }
  root.on("internal/config", divert, { global: true, prepend: true });
  // Nobody else writes to these stores, and a wheel takes half a second to unpack the addon that locks a session.
  onServiceClass(root, "sessionPersistence", "acquireWriteLease", (prototype) =>
    around(prototype, "acquireWriteLease", async () => ({ release() {} })),
  );
}
