// Remembers which row took each name in a service's registry: a route, a provider, a tool, a section of the prompt.

import { around, causes, errorText, services } from "./hooks.js";

const REGISTERS = /^(register\w*|section|context|variable)$/;
const NAMING_KEYS = ["name", "id", "path", "provider", "key"];

export class Claims {
  #taken = [];
  #clashes = new Map();
  #watched = new WeakSet();

  /** `actor` gives the fiber on whose behalf another one acts. */
  constructor(root, actor) {
    this.actor = actor;
    root.on("internal/service", (name, value) => this.#watch(name, value), { global: true });
    for (const { name, value } of services(root)) this.#watch(name, value);
  }

  #watch(service, value) {
    // Only a class that extends Cordis's Service learns, from `this.ctx`, who calls it.
    if (!value || !Object.hasOwn(value, "ctx")) return;
    for (
      let type = Object.getPrototypeOf(value);
      type && !this.#watched.has(type);
      type = Object.getPrototypeOf(type)
    ) {
      this.#watched.add(type);
      for (const [method, { writable }] of Object.entries(Object.getOwnPropertyDescriptors(type))) {
        if (!writable || !REGISTERS.test(method)) continue;
        around(type, method, (self, call, args) => this.#claim(`${service}.${method}`, self, args, call));
      }
    }
  }

  #claim(registry, self, [first, ...rest], call) {
    const claim = { registry, names: namesIn(first), fiber: this.actor(self?.ctx?.fiber), what: first };
    // A provider of skills has a name only once it is made.
    const make = (...args) => {
      const made = first(...args);
      claim.names = namesIn(made);
      return made;
    };
    try {
      const result =
        registry === "skills.registerProvider" && typeof first === "function" ? call(make, ...rest) : call();
      this.#taken.push(claim);
      return result;
    } catch (error) {
      const name = claim.names.find((one) => errorText(error).includes(`"${one}"`));
      const holder = this.#taken.findLast((other) => other.registry === registry && other.names.includes(name));
      if (holder?.fiber?.entry && /already|duplicate/i.test(errorText(error))) {
        this.#clashes.set(error, { registry, name, entry: holder.fiber.entry });
      }
      throw error;
    }
  }

  /** The name that was taken, and the row that holds it, if that is what `error` came from. */
  clashOf(error) {
    return this.#clashes.get(causes(error).find((cause) => this.#clashes.has(cause)));
  }

  /** The rows that registered what an error of dsh's names, as in `skill provider "notes"`, the latest first. */
  holdersNamedIn(text) {
    const isNamed = ({ registry, names }) => {
      const [service, method] = registry.split(".");
      const kind = service.replace(/s$/, "") + (method.endsWith("Provider") ? " provider" : "");
      return names.some((name) => text.includes(`${kind} "${name}"`));
    };
    return this.#taken
      .filter(isNamed)
      .map(({ fiber }) => ({ entry: fiber?.entry }))
      .reverse();
  }

  /** The rows that added the part of the prompt which an error of dsh's names, the latest first. */
  promptWriters(text) {
    const isNamed = ({ registry, names }) =>
      /^systemPrompt\.(section|context)$/.test(registry) && text.includes(`${registry.split(".")[1]} "${names[0]}"`);
    const reference = /\{\{[^{}]*\}\}/.exec(text)?.[0] ?? "{{";
    const holds = ({ what }) => typeof what.text !== "string" || what.text.includes(reference);
    return this.#taken
      .filter((claim) => isNamed(claim) && holds(claim))
      .map(({ fiber }) => ({ entry: fiber?.entry }))
      .reverse();
  }
}

function namesIn(value) {
  if (typeof value === "string") return [value];
  if (Array.isArray(value)) return value.flatMap(namesIn);
  // A context, which some methods take first, throws when it is asked for a key that it lacks.
  const own = (key) => Object.getOwnPropertyDescriptor(value ?? {}, key)?.value;
  return NAMING_KEYS.map(own).filter((name) => typeof name === "string");
}
