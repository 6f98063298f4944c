// Keeps a trial boot to itself without switching any row off.

import { AsyncLocalStorage } from "node:async_hooks";
import { ChildProcess } from "node:child_process";
import net from "node:net";
import { basename, join } from "node:path";

import { around, onServiceClass } from "./hooks.js";

const PROXY_VARIABLE = /^(https?|all)_proxy$/i;
// The config key under which each shipped store keeps its data.
const STORES = {
  "@deepseek-ai/dsh-session-persistence-jsonl": "root",
  "@deepseek-ai/dsh-session-query-sqlite": "path",
  "@deepseek-ai/dsh-storage-json": "root",
};
const DEFAULT_PORTS = { "http:": 80, "https:": 443 };

export function isLoopback(host) {
  return /^(localhost|127(\.\d+){3}|\[?::1\]?|::ffff:127(\.\d+){3})$/i.test(host);
}

function parseUrl(text) {
  return URL.canParse(text) ? new URL(text) : undefined;
}

/** Whether a connection stays on this machine. One to a proxy does not, even on loopback. */
export function staysLocal(host, port, environment) {
  const proxies = Object.entries(environment)
    .filter(([name, value]) => PROXY_VARIABLE.test(name) && value)
    .map(([, value]) => parseUrl(value.includes("://") ? value : `http://${value}`));
  const isProxy = proxies.some((url) => url && Number(url.port || DEFAULT_PORTS[url.protocol]) === port);
  return isLoopback(host) && !isProxy;
}

function tcpTarget(args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  if (typeof first === "object") return first.path ? undefined : [first.host || "localhost", Number(first.port)];
  return Number.isNaN(Number(first)) ? undefined : [typeof second === "string" ? second : "localhost", Number(first)];
}

/** Whether a connection goes to a `baseURL` that is anywhere in `config`. */
export function isEndpointIn(config, host, port) {
  if (typeof config !== "object" || !config) return false;
  const url = typeof config.baseURL === "string" ? parseUrl(config.baseURL) : undefined;
  const isSameHost = url && (url.hostname === host || (isLoopback(url.hostname) && isLoopback(host)));
  if (isSameHost && Number(url.port || DEFAULT_PORTS[url.protocol]) === port) return true;
  return Object.values(config).some((value) => isEndpointIn(value, host, port));
}

/**
 * Refuse each TCP connection that `permits` does not, except for fetches from the origins of `urls()`.
 * Code for which `modelCall()` gives a call is refused every connection and every program, and the call is marked.
 */
export function fenceNetwork({ permits, urls, onRefusal, modelCall = () => undefined }) {
  const exempt = new AsyncLocalStorage();
  const refuse = (target, what = "a connection to") => {
    onRefusal(target);
    if (modelCall()) modelCall().refused = true;
    return Object.assign(new Error(`dshconf's trial boot refused ${what} ${target}`), { code: "ECONNREFUSED" });
  };
  around(globalThis, "fetch", (_, call, [input]) => {
    const url = parseUrl(String(input?.url ?? input));
    // It could go over a connection that is open already.
    if (modelCall() && url?.host) return Promise.reject(refuse(url.host));
    return exempt.run(url !== undefined && urls().some((other) => parseUrl(other)?.origin === url.origin), call);
  });
  around(net.Socket.prototype, "connect", (socket, call, args) => {
    const target = tcpTarget(args);
    if (!modelCall() && (!target || exempt.getStore() || permits(...target))) return call();
    const refusal = refuse(target?.join(":") ?? "a local socket");
    // As for a real refusal: writes queue up, and the error arrives after the caller has added listeners.
    socket.connecting = true;
    setImmediate(() => socket.destroy(refusal));
    return socket;
  });
  around(ChildProcess.prototype, "spawn", (_, call, [options]) => {
    if (modelCall()) throw refuse(basename(options.file), "to start");
    return call();
  });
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
  let jsonStores;
  function divert(_, next) {
    const config = next();
    const key = this.parent.fiber.entry === this.entry ? undefined : STORES[this.entry?.options.name];
    const place = key && config?.[key];
    if (typeof place !== "string" || !place.trim() || place === ":memory:") return config;
    // The scratch home's own folder holds the stand-ins for damaged stores.
    const isJson = this.entry.options.name.endsWith("-storage-json") && (jsonStores ??= this.entry) === this.entry;
    return { ...config, [key]: isJson ? join(process.env.DSH_HOME, "storages") : join(folder, `store-${(count += 1)}`) };
  }
  root.on("internal/config", divert, { global: true, prepend: true });
  // Nobody else writes to these stores, and a wheel takes half a second to unpack the addon that locks a session.
  onServiceClass(root, "sessionPersistence", "acquireWriteLease", (prototype) =>
    around(prototype, "acquireWriteLease", async () => ({ release() {} })),
  );
}

/** Keep `onChange` told of the live children: dsh starts some outside its own process group. */
export function trackChildren(onChange) {
  const alive = new Set();
  around(ChildProcess.prototype, "spawn", (child, call, [options]) => {
    const result = call();
    if (child.pid && options.detached) {
      onChange([...alive.add(child.pid)]);
      child.once("exit", () => {
        // On POSIX the group outlives its leader, and its id cannot be reused until it is empty.
        if (!groupExists(child.pid)) alive.delete(child.pid);
        onChange([...alive]);
      });
    }
    return result;
  });
}

function groupExists(id) {
  try {
    return process.platform !== "win32" && process.kill(-id, 0);
  } catch {
    return false;
  }
}

/** End this process and its group once `caller` is gone: if that was killed, nobody else will. */
export function dieWith(caller) {
  const check = () => {
    try {
      process.kill(caller, 0);
    } catch (error) {
      if (error.code === "ESRCH") process.kill(process.platform === "win32" ? process.pid : 0, "SIGKILL");
    }
  };
  setInterval(check, 500).unref();
}
