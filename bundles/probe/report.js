// Gathers the report. Each part is guarded, so a changed private API costs only that part.

import { AsyncLocalStorage } from "node:async_hooks";

import { around, errorText, onServiceClass, services, within } from "./hooks.js";
import { Rows, realmOf } from "./rows.js";
import { Registrations, surface } from "./tools.js";

const FORMAT = 1;
const PATIENCE_MS = 10_000;

export class Report {
  gaps = new Set();
  refused = new Set();
  #mounting = new AsyncLocalStorage();
  #host = null;
  #presets = [];
  #defaultPreset = null;

  constructor(root, ownEntry, beforeRollback) {
    this.root = root;
    const mounting = () => this.#mounting.getStore();
    this.rows = this.guard("rows", () => new Rows(root, ownEntry, { gaps: this.gaps, mounting, beforeRollback }));
    this.registrations = this.guard("the row behind each tool", () => new Registrations(root));
    this.guard("rows of presets", () => {
      // 0.2.1 mounts a preset when it is registered, and 0.1.x when it is first used.
      for (const method of ["register", "ensureStanding"]) {
        onServiceClass(root, "agentPresets", method, (prototype) =>
          around(prototype, method, (_, call, [preset]) => this.#mounting.run(preset.id, call)),
        );
      }
    });
  }

  /** The result of `work`, or undefined and a gap. `work` may be asynchronous. */
  guard(subject, work) {
    const note = (error) => void this.gaps.add(`${subject}: ${errorText(error)}`);
    try {
      const result = work();
      return result instanceof Promise ? result.catch(note) : result;
    } catch (error) {
      return note(error);
    }
  }

  /** Ask everything that takes a running tree. */
  async inspect() {
    this.#host = await this.guard("the host's tools", () => this.#surface(null));
    await this.guard("presets", () => this.#inspectPresets());
    await this.guard("import errors", () => within(PATIENCE_MS, this.rows.explainImports()));
  }

  async #inspectPresets() {
    const registry = this.root.get("agentPresets");
    if (!registry) return;
    this.#defaultPreset = registry.defaultId ?? null;
    for (const { id, broken } of await within(PATIENCE_MS, registry.list())) {
      const preset = { id, broken: broken ?? null, tools: null };
      this.#presets.push(preset);
      // 0.1.x finds out that a preset's rows fail only by mounting it.
      if (!broken) await registry.standingKeyFor?.(id).catch((error) => (preset.broken = errorText(error)));
      if (!preset.broken) preset.tools = await this.guard(`the tools of preset ${id}`, () => this.#surface(id));
    }
  }

  #surface(preset) {
    this.guard("the row behind tools added to each agent", () => this.registrations.followAgentListeners());
    return surface(this.root, preset, (definition) => this.#entryOf(definition, preset));
  }

  #entryOf(definition, preset) {
    if (!definition || !this.registrations) return undefined;
    const fiber = this.registrations.fiberOf(definition);
    if (fiber || definition.name !== "run_code") return fiber?.entry;
    // Nothing registers `run_code`: it comes with the mode that a preset, or else the tools row, chose.
    const chosen = this.registrations.presenters().find(({ entry }) => this.rows?.presetOf(entry) === preset);
    return (chosen ?? services(this.root).find(({ name }) => name === "tools").fiber).entry;
  }

  /** The report as it stands. Synchronous, so that it can be written while the process exits. */
  toJSON(outcome) {
    const rows = this.guard("rows", () => this.rows?.describe()) ?? [];
    const indexed = ({ name, entry }) => {
      const row = rows.findIndex((candidate) => candidate.entry === entry);
      if (row < 0) this.gaps.add(`the row behind ${name} is not known`);
      return { name, row: row < 0 ? null : row };
    };
    const plain = (tools) =>
      tools ? { sent: tools.sent.map(indexed), withheld: tools.withheld.map(indexed), error: tools.error } : null;
    const launcher = () =>
      services(this.root)
        .filter(({ fiber }) => !fiber.entry)
        .map((service) => realmOf(service).name);
    return {
      format: FORMAT,
      outcome,
      rows: rows.map(({ entry, ...row }) => row),
      launcher: this.guard("the launcher's services", launcher) ?? [],
      host: plain(this.#host),
      presets: this.#presets.map((preset) => ({ ...preset, tools: plain(preset.tools) })),
      defaultPreset: this.#defaultPreset,
      refused: [...this.refused],
      gaps: [...this.gaps],
    };
  }
}
