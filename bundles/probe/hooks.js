// The few ways in which the probe reaches into a running Cordis tree.

import { createRequire } from "node:module";
import { inspect } from "node:util";

// An `import` of these would make a wheel print a warning about a circular dependency.
const require = createRequire(import.meta.url);
export const { around } = require("../seal/around.cjs");
export const { isLoopback, parseUrl, portOf } = require("../seal/network.cjs");

export const PENDING = 0;
export const LOADING = 1;
export const ACTIVE = 2;
export const FAILED = 3;

/** The root context. Releases after 0.2.2-rc.2 keep it under a symbol, and throw when `root` is read. */
export function rootOf(ctx) {
  return ctx[Symbol.for("cordis.root")] ?? ctx.root;
}

/** The guards, which Node.js has loaded before dsh. */
export function guards() {
  const seal = globalThis[Symbol.for("dshconf.seal")];
  if (!seal) throw new Error("this dsh did not load the guards from NODE_OPTIONS");
  return seal;
}

/** The object in `value`'s prototype chain that defines `method`. */
export function definer(value, method) {
  while (value && !Object.hasOwn(value, method)) value = Object.getPrototypeOf(value);
  return value;
}

/** Call `visit` once with the prototype defining `method`, for each class that ever provides `service`. */
export function onServiceClass(root, service, method, visit) {
  const seen = new WeakSet();
  const inspect = (value) => {
    const prototype = definer(value, method);
    if (!prototype || seen.has(prototype)) return;
    seen.add(prototype);
    visit(prototype);
  };
  // Cordis announces a service before the rows that wait for it get their turn.
  root.on("internal/service", (name, value) => void (name === service && inspect(value)), { global: true });
  for (const provided of services(root)) if (provided.name === service) inspect(provided.value);
}

/** Every provided service of every realm, each with the symbol that names its realm. */
export function services(root) {
  const store = root.reflect.store;
  return Object.getOwnPropertySymbols(store).map((key) => ({ ...store[key], key }));
}

/** A fiber, then each of its ancestors. */
export function* lineage(fiber) {
  while (fiber) {
    yield fiber;
    fiber = fiber.parent?.fiber === fiber ? undefined : fiber.parent?.fiber;
  }
}

export function fibers(root) {
  return [...root.registry.values()].flatMap((runtime) => [...runtime.fibers]);
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** 0.1.0 has no `appReady`. It checks its rows as soon as the loader is idle, and by then has begun to fail or not. */
export function whenReady(root, listener) {
  const ready = root.get("appReady");
  if (ready) return void ready.onReady(listener);
  const idle = root.get("loader").await();
  idle.then(() => pause(500)).then(listener, () => {});
}

export class Late extends Error {}

/** `work`, or a rejection once it has taken too long. */
export async function within(milliseconds, work) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Late(`no answer within ${Math.ceil(milliseconds / 1000)} s`)), milliseconds);
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

/** `stream`, with each step taken through `take`. */
export async function* watchStream(stream, take) {
  const iterator = (stream[Symbol.asyncIterator] ?? stream[Symbol.iterator]).call(stream);
  try {
    for (let step; !(step = await take(() => iterator.next())).done;) yield step.value;
  } finally {
    await iterator.return?.();
  }
}

/** An error, then its cause, and so on. */
export function causes(error) {
  const chain = [];
  for (; error !== undefined && chain.length < 8; error = error?.cause) chain.push(error);
  return chain;
}

/** An error's message, followed by those of its causes that add something. */
export function errorText(error) {
  const lines = [];
  for (const cause of causes(error)) {
    const text =
      typeof cause === "object" && cause && !cause.message ? inspect(cause) : String(cause?.message ?? cause);
    if (!lines.some((line) => line.includes(text))) lines.push(text);
  }
  return lines.join(": ");
}

/** The places outside dsh and the probe that an error came through, each as a path or URL and a line. */
export function framesOf(error) {
  const own = new URL(".", import.meta.url).href;
  return causes(error)
    .reverse()
    .flatMap((cause) => [...String(cause?.stack ?? "").matchAll(/^ +at (?:.*? \(|async )?(.+):(\d+):\d+\)?$/gm)])
    .filter(([, file]) => !file.startsWith(own) && !/^node:|[\\/]@deepseek-ai[\\/]/.test(file))
    .map(([, file, line]) => ({ file, line: Number(line) }));
}

/** Whether the probe itself tripped, as it does over a method that dsh no longer has. That is no plugin's fault. */
export function isOwnFault(error) {
  const innermost = /^ +at .*$/m.exec(error?.stack ?? "")?.[0] ?? "";
  return error instanceof TypeError && innermost.includes(new URL(".", import.meta.url).href);
}
