// Gathers the report. The parts that only explain are guarded, so that a changed private API costs only that part.

import { AsyncLocalStorage } from "node:async_hooks";

import { Acting } from "./acting.js";
import { Claims } from "./claims.js";
import { around, errorText, framesOf, onServiceClass, services, within } from "./hooks.js";
import { Listeners } from "./listeners.js";
import { StandIn } from "./model.js";
import { Origins } from "./origins.js";
import { visitPage } from "./page/index.js";
import { providersOf } from "./providers.js";
import { Rows, realmOf } from "./rows.js";
import { Servers } from "./servers.js";
import { Registrations, surface } from "./tools.js";
import { Turn, describeClash, routeOf } from "./turn.js";

const FORMAT = 3;
const PATIENCE_MS = 10_000;
// Of the time that a trial has, the share for MCP servers to answer in, and what is kept back to write the report.
const SERVERS_SHARE = 2 / 3;
const RESERVE_MS = 1500;

export class Report {
  gaps = new Set();
  endedBy = { mark: null, frames: [] }; // who called `process.exit`
  #blind = null; // why the tools of a session could not be listed
  #listedAt = null; // when the first list of tools was settled
  #mounting = new AsyncLocalStorage();
  #host = null;
  #page = null;
  #presets = [];
  #defaultPreset = null;
  #providers = { modelProviders: [], webProviders: [] };
  #importing;

  constructor(root, ownEntry, { deadline, beforeRollback }) {
    this.root = root;
    this.deadline = deadline;
    const mounting = () => this.#mounting.getStore();
    const actor = (fiber) => this.listeners?.actor(fiber) ?? fiber;
    const cutOff = Date.now() + (deadline - Date.now()) * SERVERS_SHARE;
    this.standIn = new StandIn(root, this.gaps);
    this.rows = new Rows(root, ownEntry, { gaps: this.gaps, mounting, beforeRollback });
    this.acting = new Acting(root, ownEntry, this.gaps);
    this.servers = new Servers(() => this.rows.entries(), cutOff);
    this.listeners = this.guard("listeners", () => new Listeners(root, this.acting));
    this.claims = this.guard("clashes", () => new Claims(root, actor));
    this.origins = new Origins();
    this.registrations = this.guard("the row behind each tool", () => new Registrations(root, actor));
    this.guard("the import of settings.yaml", () =>
      onServiceClass(root, "settings", "importLegacyDocument", (prototype) =>
        around(prototype, "importLegacyDocument", (_, call) => (this.#importing = call())),
      ),
    );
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

  /** Ask everything that takes a running tree. With `beforeTurn`, each kind of session runs a turn after a call of it. */
  async inspect(beforeTurn) {
    await this.guard("import errors", () => within(PATIENCE_MS, this.rows.explainImports()));
    // dsh does not wait for the import, so only its very first session may do without those settings.
    await this.guard("the import of settings.yaml", () => within(PATIENCE_MS, this.#importing?.catch(() => {})));
    this.guard("providers", () => (this.#providers = providersOf(this.root)));
    await this.guard("presets", () => this.#listPresets());
    // Where there are presets, no session is without one.
    await this.#inspect(null, (tools) => (this.#host = tools), this.#presets.length ? undefined : beforeTurn);
    const isDefault = ({ id }) => Number(id === this.#defaultPreset);
    for (const preset of this.#presets.toSorted((a, b) => isDefault(b) - isDefault(a))) {
      if (!preset.broken) await this.#inspect(preset.id, (tools) => (preset.tools = tools), beforeTurn);
    }
  }

  async visit(browser) {
    this.#page = await visitPage(this.root, browser, this.#timeLeft());
  }

  async #listPresets() {
    const registry = this.root.get("agentPresets");
    if (!registry) return;
    this.#defaultPreset = registry.defaultId ?? null;
    for (const { id, broken } of await within(PATIENCE_MS, registry.list())) {
      const preset = { id, broken: broken ?? null, tools: null };
      this.#presets.push(preset);
      // 0.1.x finds out that a preset's rows fail only by mounting it.
      if (!broken) await registry.standingKeyFor?.(id).catch((error) => (preset.broken = errorText(error)));
    }
  }

  async #inspect(preset, keep, beforeTurn) {
    this.guard("listeners", () => this.listeners.restart());
    try {
      const route = routeOf(this.root, this.rows.entries());
      const isLate = this.#timeLeft() <= 0;
      const turn = beforeTurn && new Turn(this.root, route, this);
      if (turn && isLate) turn.skip("no time was left for it");
      else if (turn) {
        // If a plugin never yields, this is the last that the probe can say.
        keep({ sent: [], withheld: [], error: null, turn });
        beforeTurn();
      }
      const entryOf = (name, definition) => this.#entryOf(name, definition, preset);
      const patience = () => (turn ? Math.max(this.#timeLeft(), RESERVE_MS / 10) : PATIENCE_MS);
      const known = () => this.registrations?.names();
      const asked = { entryOf, known, agentOptions: route.options, turn: isLate ? undefined : turn, patience };
      keep({ ...(await surface(this.root, preset, asked)), turn });
      if (preset !== null || !this.#presets.length) this.#listedAt ??= turn?.requestedAt ?? Date.now();
    } catch (error) {
      this.#blind ??= errorText(error);
    }
  }

  #timeLeft() {
    return this.deadline - Date.now() - RESERVE_MS;
  }

  #entryOf(name, definition, preset) {
    if (!this.registrations) return undefined;
    const isNear = ({ entry }) => entry && [null, preset].includes(this.rows.presetOf(entry));
    const fiber = this.registrations.fiberOf(definition) ?? this.registrations.fibersOf(name).findLast(isNear);
    if (fiber || name !== "run_code") return fiber?.entry;
    // Nothing registers `run_code`: it comes with the mode that a preset, or else the tools row, chose.
    const chosen = this.registrations.presenters().find(({ entry }) => this.rows.presetOf(entry) === preset);
    return (chosen ?? services(this.root).find(({ name }) => name === "tools").fiber).entry;
  }

  /** The report as it stands. Synchronous, so that it can be written while the process exits. */
  toJSON(outcome) {
    let rows = [];
    try {
      rows = this.rows.describe();
    } catch (error) {
      this.#blind ??= errorText(error);
    }
    const places = new Map(rows.map(({ entry }, index) => [entry, index]));
    const indexOf = (entry) => places.get(entry) ?? null;
    const indexed = ({ name, entry }) => {
      if (!places.has(entry)) this.gaps.add(`the row behind ${name} is not known`);
      return { name, row: indexOf(entry) };
    };
    const plain = (tools) =>
      tools && {
        sent: tools.sent.map(indexed),
        withheld: tools.withheld.map(indexed),
        error: tools.error,
        skills: tools.skills ?? [],
        turn: tools.turn?.describe(indexOf) ?? null,
      };
    const plainRow = ({ entry, thrown, importError, failedFiber, ...row }) => ({
      ...row,
      ...this.guard("what lies behind an error", () => this.origins.describe(entry, thrown ?? importError, failedFiber)),
      frames: framesOf(thrown),
      clash: describeClash(this.claims?.clashOf(thrown), indexOf),
      server: this.servers.describe(entry),
      mark: this.acting.markOf(entry),
    });
    const launcher = () =>
      services(this.root)
        .filter(({ fiber }) => !fiber.entry)
        .map((service) => realmOf(service).name);
    return {
      format: FORMAT,
      outcome,
      rows: rows.map(plainRow),
      launcher: this.guard("the launcher's services", launcher) ?? [],
      host: plain(this.#host),
      page: this.#page,
      presets: this.#presets.map((preset) => ({ ...preset, tools: plain(preset.tools) })),
      defaultPreset: this.#defaultPreset,
      ...this.#providers,
      listedAt: this.#listedAt,
      endedBy: this.endedBy,
      blind: this.#blind,
      gaps: [...this.gaps],
    };
  }
}
