// A fresh Cordis tree inside the running dsh, in which one plugin at a time is mounted and watched.

import { holdModelCalls } from "../probe/fence.js";
import {
  ACTIVE,
  PENDING,
  around,
  definer,
  fibers,
  lineage,
  onServiceClass,
  pause,
  services,
  within,
} from "../probe/hooks.js";
import { createAgent, registeredTools, sentTools } from "../probe/tools.js";
import { ARGUMENTS, NAMED, PRESET_SCOPE, REGISTRIES } from "./facts.js";

const PATIENCE_MS = 5000;
const MARKER = {
  name: "dshconf_marker",
  description: "Shows whether ordinary tools are sent.",
  parameters: { type: "object", properties: {} },
  output: { schema: { type: "string" }, render: () => [] },
  execute: () => "",
};

/** Hooks on classes that all benches share. They report to the attempt in progress, if any. */
export class Instruments {
  attempt;
  #hooked = new WeakSet();

  constructor(host, scopes) {
    this.host = host;
    this.scopes = scopes;
    around(definer(host.reflect, "get"), "get", (reflect, call, [name]) => {
      if (this.attempt?.owns(reflect.ctx.fiber)) this.attempt.asked.add(name);
      return call();
    });
  }

  attach(root) {
    this.#hook(root, "tools", "register", (tools, call, [definition]) => {
      this.attempt?.registrars.set(definition.name, tools.ctx.fiber);
      return call();
    });
    for (const { kind, service, add, of } of NAMED) {
      this.#hook(root, service, add, (registry, call, given) => {
        for (const name of of(given)) this.#take(registry, `${kind}:${name}`);
        return call();
      });
    }
    // A skill provider is made by the function that is registered.
    this.#hook(root, "skills", "registerProvider", (registry, call, [make]) =>
      call((control) => {
        const provider = make(control);
        this.#take(registry, `skill provider:${provider.name}`);
        return provider;
      }),
    );
    for (const { prefix, service, add, find } of REGISTRIES) {
      this.#hook(root, service, add, (registry, call, [{ name }]) => {
        if (this.attempt?.owns(registry.ctx.fiber)) this.attempt.entries.add(`${prefix}:${name}`);
        return call();
      });
      this.#hook(root, service, find, (_, call, [name]) => {
        this.attempt?.asked.add(`${prefix}:${name}`);
        return this.attempt?.hidden.includes(`${prefix}:${name}`) ? undefined : call();
      });
    }
  }

  #take(registry, name) {
    const fiber = registry.ctx?.fiber;
    // A service that does not track its callers gives no fiber of theirs, and only the subject is starting.
    const tracks = Symbol.for("cordis.tracker") in registry;
    if (!tracks || this.attempt?.owns(fiber)) this.attempt?.names.set(name, tracks ? fiber : undefined);
  }

  #hook(root, service, method, wrapper) {
    onServiceClass(root, service, method, (prototype) => {
      if (this.#hooked.has(prototype[method])) return;
      around(prototype, method, wrapper);
      this.#hooked.add(prototype[method]);
    });
  }
}

export class Bench {
  mounted = new Map();
  #arguments = [];

  static async open(instruments) {
    const bench = new Bench();
    const launcher = new Map(services(instruments.host).map(({ name, value }) => [name, value]));
    const root = new instruments.host.constructor();
    Object.assign(bench, { root, instruments });
    root.baseUrl = instruments.host.baseUrl;
    const loader = launcher.get("loader");
    launcher.delete("loader");
    launcher.set("cmdlineArgs", { get: () => bench.#arguments });
    launcher.set("appExit", () => {});
    launcher.set("appReady", { onReady: () => () => {} });
    for (const [name, value] of launcher) root.provide(name, value);
    instruments.attach(root);
    holdModelCalls(root);
    await root.plugin(loader.constructor);
    Object.assign(root.get("loader").builtins, loader.builtins);
    return bench;
  }

  close() {
    return within(PATIENCE_MS, this.root.fiber.dispose()).catch(() => {});
  }

  /** Mount a provider for good. */
  async add(provider) {
    const { name, plugin, config } = provider;
    this.mounted.set(name, provider);
    this.#arguments = ARGUMENTS[name] ?? [];
    this.root.plugin(plugin, structuredClone(config));
    await this.#settle();
  }

  async #settle() {
    const loader = this.root.get("loader");
    const busy = () => fibers(this.root).some((fiber) => fiber.inertia) || loader.getTasks().length > 0;
    const deadline = Date.now() + PATIENCE_MS;
    do await (busy() ? pause(1) : new Promise(setImmediate));
    while (busy() && Date.now() < deadline);
  }

  /** Mount `subject` with `config`, and without the services `hidden`; say what it did; take it out again. */
  async attempt(subject, config, { hidden, scoped }) {
    const before = new Set(fibers(this.root));
    const known = new Set(this.#registered());
    const key = scoped ? {} : undefined;
    const holder = scoped ? this.instruments.scopes.createScope(this.root, key) : undefined;
    let context = holder?.ctx ?? this.root;
    for (const name of hidden) context = context.isolate(name);
    // Rows that the subject creates through the loader are its doing too.
    const owns = (fiber) => [...lineage(fiber)].some((one) => one === own || (one.entry && !before.has(one)));
    // A failure in a child plugin, such as the callback of `ctx.inject`, leaves the row itself running.
    const inPart = (fiber) => Boolean(fiber) && fiber !== own && owns(fiber);
    const found = { asked: new Set(), entries: new Set(), registrars: new Map(), names: new Map() };
    const attempt = { owns, inPart, hidden, ...found };
    let own;
    this.instruments.attempt = attempt;
    this.#arguments = ARGUMENTS[subject.name] ?? [];
    try {
      own = context.plugin(subject.plugin, structuredClone(config)).ctx.fiber;
      await this.#settle();
      const state = own.state === ACTIVE ? "active" : own.state === PENDING ? "pending" : "failed";
      const listens = (this.root.events._hooks["agent/created"] ?? []).some((hook) => owns(hook.ctx.fiber));
      // What a registry's constructor puts into it is seen only if its class was hooked in an earlier attempt.
      const isRegistry = services(this.root).some(
        ({ name, fiber }) => fiber === own && NAMED.some(({ service }) => service === name),
      );
      const taken = isRegistry ? [] : [...attempt.names.keys()].sort();
      const names = taken.map((name) => ({ name, inPart: inPart(attempt.names.get(name)) }));
      const tools = state === "active" ? await this.#tools(attempt, known, key, listens) : { tools: [] };
      for (const fiber of fibers(this.root).filter(owns))
        Object.keys(fiber.inject).forEach((name) => attempt.asked.add(name));
      const provided = services(this.root).filter(({ fiber }) => owns(fiber) && fiber.state === ACTIVE);
      const provides = [...provided.map(({ name }) => name), ...(state === "active" ? attempt.entries : [])].sort();
      const asked = [...attempt.asked].filter((name) => !provides.includes(name) && name !== PRESET_SCOPE).sort();
      return { state, error: own._error, listens, provides, asked, names, ...tools };
    } finally {
      this.instruments.attempt = undefined;
      await within(PATIENCE_MS, Promise.all([own?.dispose(), holder?.dispose()])).catch(() => {});
      await this.#settle();
    }
  }

  #registered(scope) {
    const tools = this.root.get("tools");
    return tools ? registeredTools(tools, scope) : [];
  }

  async #tools(attempt, known, key, listens) {
    const registry = this.root.get("tools");
    if (!registry) return { tools: [] };
    const early = this.#registered(key);
    const handle = listens ? await this.#agent(key) : undefined;
    const scope = handle?.agent ?? key;
    const tools = this.#registered(scope)
      .filter((name) => !known.has(name))
      .sort()
      .map((name) => {
        const perAgent = !early.includes(name);
        const registrar = perAgent ? undefined : attempt.registrars.get(name);
        return { name, perAgent, via: this.#via(attempt, registrar), inPart: attempt.inPart(registrar) };
      });
    const withdraw = registry.register(MARKER);
    const sent = await within(PATIENCE_MS, sentTools(this.root, scope, handle?.agent)).catch(() => undefined);
    await withdraw();
    await handle?.dispose();
    return { tools, blocked: !sent, hides: Boolean(sent) && !sent.includes(MARKER.name) };
  }

  /** The service whose provider registered a tool on the subject's behalf. */
  #via(attempt, registrar) {
    if (!registrar || attempt.owns(registrar)) return undefined;
    return services(this.root).find(({ fiber }) => fiber.runtime && [...lineage(registrar)].includes(fiber))?.name;
  }

  async #agent(key) {
    const { bindScopeParent, scopeOf } = this.instruments.scopes;
    const setup = (context) => void (key && bindScopeParent(scopeOf(context), key));
    const handle = await within(PATIENCE_MS, createAgent(this.root, { setup })).catch(() => undefined);
    await this.#settle();
    return handle;
  }
}
