// Learns one plugin's facts by experiment: hide each service it asks for, then vary each key of its config.

import { Bench } from "./bench.js";
import { AGENT_FACTORY, PRESET_SCOPE } from "./facts.js";
import { topLevel } from "./schema.js";

const PLACEHOLDER = "dshconfplaceholder";

export class Study {
  /** Services that it asked for and that no plugin is yet known to provide. */
  unmet = new Set();
  #provides = new Set();
  #shunned = [];

  /** `providers` maps a service to the studied plugin that best provides it. */
  constructor(subject, providers, instruments) {
    Object.assign(this, { subject, providers, instruments });
  }

  /** The facts, each `{kind, name, ...}`, or undefined if the plugin could not be made to start. */
  async run() {
    this.bench = await Bench.open(this.instruments);
    try {
      const base = await this.#start(this.subject.config);
      if (base.state !== "active") return void (this.error = base.error);
      this.baseline = await this.#explain(this.subject.config, base);
      return await this.#withTemplates(await this.#withConditions(base), base);
    } finally {
      await this.bench.close();
    }
  }

  async #attempt(config, { scoped, hidden = [] }) {
    const options = { scoped, hidden: [...this.#shunned, ...hidden] };
    const outcome = await this.bench.attempt(this.subject, config, options);
    if (outcome.state !== "failed") return outcome;
    // It may have tripped over something that an earlier attempt left in a provider.
    const providers = [...this.bench.mounted.values()];
    await this.bench.close();
    this.bench = await Bench.open(this.instruments);
    for (const provider of providers) await this.bench.add(provider);
    return this.bench.attempt(this.subject, config, options);
  }

  /** The providers to mount for `service`, those they depend on first; undefined if that takes the subject. */
  #plan(service, planned = []) {
    const provider = this.providers.get(service);
    if (!provider) return this.instruments.host.get(service) === undefined ? void this.unmet.add(service) : planned;
    if (this.bench.mounted.has(provider.name) || planned.includes(provider)) return planned;
    if (provider.name === this.subject.name || provider.provides.some((name) => this.#provides.has(name)))
      return undefined;
    let plan = [provider, ...planned];
    for (const need of provider.wants) plan &&= this.#plan(need, plan);
    return plan;
  }

  async #supply(services) {
    const size = this.bench.mounted.size;
    for (const service of services) for (const provider of this.#plan(service) ?? []) await this.bench.add(provider);
    return this.bench.mounted.size > size;
  }

  /** Mount it among providers of all that it asks for, in a preset's scope if it starts nowhere else. */
  async #start(config) {
    await this.#supply(this.subject.inject);
    const host = await this.#satisfy(config, false);
    if (host.state === "pending") return host;
    // An active row may still have a child plugin that changes tools only inside a preset.
    if (host.state === "active" && !host.asked.includes("tools")) return host;
    const scoped = await this.#satisfy(config, true);
    const isBetter = scoped.state === "active" && (host.state !== "active" || signature(scoped) !== signature(host));
    return isBetter ? { ...scoped, onHost: host } : host;
  }

  async #satisfy(config, scoped) {
    for (let previous; ;) {
      const outcome = await this.#attempt(config, { scoped });
      if (previous?.state === "active" && outcome.state === "failed") {
        // It starts only ahead of an optional provider, as it does in a real boot (0.1.5's `client-modules`).
        this.#shunned = previous.asked.filter((name) => !this.subject.inject.includes(name));
        return { ...previous, scoped };
      }
      previous = outcome;
      outcome.provides.forEach((name) => this.#provides.add(name));
      const wanted = outcome.listens ? [...outcome.asked, AGENT_FACTORY] : outcome.asked;
      if (!(await this.#supply(wanted))) return { ...outcome, scoped };
    }
  }

  /** What an active outcome shows, and what of it is lost with each service that is not in `inject`. */
  async #explain(config, outcome) {
    const without = new Map(outcome.onHost ? [[PRESET_SCOPE, outcome.onHost]] : []);
    for (const hidden of outcome.asked.filter((name) => !this.subject.inject.includes(name))) {
      without.set(hidden, await this.#attempt(config, { hidden: [hidden], scoped: outcome.scoped }));
    }
    // `tool-fs` wants a sandbox policy only from a sandboxed `fs`, which cannot start without one itself.
    const inherited = this.subject.inject.flatMap((name) => this.providers.get(name)?.wants ?? []);
    const facts = [];
    for (const [name, other] of without) {
      const effect = other.state !== "active" ? "fails" : other.blocked && !outcome.blocked ? "blocks" : undefined;
      if (effect && !inherited.includes(name)) facts.push({ kind: "needs", name, effect });
      if (effect) without.delete(name);
    }
    const lostWithout = (has) =>
      [...without]
        .filter(([, other]) => !has(other))
        .map(([name]) => name)
        .sort();
    for (const name of outcome.provides) {
      facts.push({ kind: "provides", name, needs: lostWithout((other) => other.provides.includes(name)) });
    }
    for (const tool of outcome.tools) {
      const needs = lostWithout((other) => other.tools.some(({ name }) => name === tool.name));
      facts.push({ kind: "tools", ...tool, needs, ...(outcome.hides ? { exclusive: true } : {}) });
    }
    for (const taken of outcome.names) {
      const needs = lostWithout((other) => other.names.some(({ name }) => name === taken.name));
      facts.push({ kind: "names", ...taken, needs });
    }
    return facts;
  }

  async #withConditions(base) {
    const { config, schema, pinned } = this.subject;
    const facts = new Map(this.baseline.map((fact) => [JSON.stringify(fact), fact]));
    const conditions = new Map([...facts.keys()].map((id) => [id, {}]));
    const extra = [];
    for (const [key, values] of switches(schema, pinned)) {
      const current = config[key] ?? topLevel(schema).properties[key].default ?? null;
      const holdsFor = new Map();
      for (const value of values) {
        const varied = { ...config, [key]: value ?? undefined };
        const outcome = value === current ? base : await this.#start(varied);
        // A value that fails here may be at odds with the rest of our config, which proves nothing.
        const isSame = outcome.state !== "active" || signature(outcome) === signature(base);
        for (const fact of isSame ? this.baseline : await this.#explain(varied, outcome)) {
          const id = JSON.stringify(fact);
          holdsFor.set(id, [...(holdsFor.get(id) ?? []), value]);
        }
      }
      for (const [id, held] of holdsFor) {
        if (!conditions.has(id)) extra.push({ ...JSON.parse(id), when: { [key]: held } });
        else if (held.length < values.length) conditions.get(id)[key] = held;
      }
    }
    return [...[...facts].map(([id, fact]) => ({ ...fact, when: conditions.get(id) })), ...extra];
  }

  /** Replace each name that follows a key of the config by a template such as `storage.backend.{backend}`. */
  async #withTemplates(facts, base) {
    const { config, schema } = this.subject;
    const { properties } = topLevel(schema);
    const templates = new Map();
    for (const key of new Set([...Object.keys(properties), ...Object.keys(config)])) {
      const value = config[key] ?? properties[key]?.default;
      if (typeof value !== "string" || !value || !names(base).some((name) => name.includes(value))) continue;
      const outcome = await this.#attempt({ ...config, [key]: PLACEHOLDER }, { scoped: base.scoped });
      for (const name of names(outcome).filter((changed) => changed.includes(PLACEHOLDER))) {
        templates.set(name.replace(PLACEHOLDER, value), name.replace(PLACEHOLDER, `{${key}}`));
      }
    }
    const rename = (name) => templates.get(name) ?? name;
    return facts.map((fact) => ({ ...fact, name: rename(fact.name), needs: fact.needs?.map(rename) }));
  }
}

/** Each top-level key that takes one of a few values. Null stands for leaving it out. */
function switches(schema, pinned) {
  const { properties, required } = topLevel(schema);
  return Object.entries(properties).flatMap(([key, property]) => {
    const values = property.type === "boolean" ? [false, true] : property.enum;
    if (!values || values.length < 2 || pinned.includes(key)) return [];
    return [[key, "default" in property || required.includes(key) ? values : [...new Set([...values, null])]]];
  });
}

function names({ provides, asked, tools, names: taken }) {
  return [...provides, ...asked, ...[...tools, ...taken].map(({ name }) => name)];
}

function signature({ provides, asked, tools, names: taken, hides, onHost }) {
  return JSON.stringify([provides, asked, tools, taken, hides, onHost?.state]);
}
