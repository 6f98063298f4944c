// Follows every loader entry, and describes it even after dsh has torn it down.

import { ACTIVE, FAILED, PENDING, around, definer, errorText, lineage, services } from "./hooks.js";

// These stay active when a server or a package fails them, and only log it.
const ONLY_LOGS = /^@deepseek-ai\/dsh-(mcp-client|typert-loader|client-modules)$/;
const MOST_COMPLAINTS = 10;

export class Rows {
  #entries = new Set();
  #options = new Map();
  #errors = new Map();
  #partErrors = new Map();
  #complaints = new Map();
  #thrown = new WeakMap();
  #failedAt = new WeakMap();
  #importErrors = new Map();
  #lastSeen = new Map();
  #presetOfTree = new Map();

  /** `mounting` names the preset that is being mounted now; `beforeRollback` is awaited on 0.1.x. */
  constructor(root, ownEntry, { gaps, mounting, beforeRollback }) {
    this.root = root;
    this.own = ownEntry;
    this.hostTree = ownEntry.parent.tree;
    for (const entry of this.hostTree.entries()) {
      this.#entries.add(entry);
      this.#options.set(entry, entry.options);
    }
    root.on("loader/entry-init", (entry) => void this.#entries.add(entry), { global: true });
    root.on("internal/status", (fiber) => this.#noteFailure(fiber), { global: true });
    root.logger.exporter?.({ levels: { default: Infinity }, export: (message) => this.#noteComplaint(message) });
    if (!this.#watchTrees(mounting) || !this.#watchRemoval(beforeRollback)) {
      gaps.add("rows of a broken preset or of a failed boot may be missing: the loader's internals have changed");
    }
  }

  #noteFailure(fiber) {
    if (!fiber.entry || fiber.state !== FAILED) return;
    // What a row starts with `ctx.inject` or `ctx.plugin` fails alone, and the row stays active.
    const isPart = fiber.parent.fiber.entry === fiber.entry;
    (isPart ? this.#partErrors : this.#errors).set(fiber.entry, fiber);
    this.#thrown.set(fiber, fiber._error);
    this.#failedAt.set(fiber, Date.now());
  }

  #noteComplaint({ type, fiber, args }) {
    const entry = fiber?.deref()?.entry;
    if (!["warn", "error"].includes(type) || !ONLY_LOGS.test(entry?.options.name)) return;
    const said = this.#complaints.get(entry) ?? new Set();
    if (said.size < MOST_COMPLAINTS) this.#complaints.set(entry, said.add(args.map(errorText).join(" ")));
  }

  #watchTrees(mounting) {
    const entries = around(definer(this.own, "update"), "update", (entry, call, [options, isNew]) => {
      if (isNew) this.#options.set(entry, options);
      return call();
    });
    const groups = around(definer(this.own.parent, "update"), "update", (group, call) => {
      const id = mounting();
      if (id !== undefined && group.tree !== this.hostTree && !this.#presetOfTree.has(group.tree)) {
        this.#presetOfTree.set(group.tree, id);
      }
      return call();
    });
    // 0.2.1 disposes of a broken preset as soon as its tree has settled.
    const trees = around(definer(this.hostTree, "await"), "await", async (tree, call) => {
      await call();
      if (this.#presetOfTree.has(tree)) this.#remember(tree);
    });
    return entries && groups && trees;
  }

  // 0.1.x removes every row of a group, last first, as soon as one of them has failed.
  #watchRemoval(beforeRollback) {
    const rolledBack = new WeakSet();
    const prototype = definer(this.own.parent, "remove");
    if (prototype?.remove.constructor.name !== "AsyncFunction") return prototype !== null;
    return around(prototype, "remove", async (group, call, [, isDisposal]) => {
      if (isDisposal && !rolledBack.has(group)) {
        rolledBack.add(group);
        this.#remember(group.tree, group);
        if (group === this.hostTree.root) await beforeRollback();
      }
      return call();
    });
  }

  #remember(tree, group) {
    const provided = services(this.root);
    for (const entry of this.#entries) {
      const inside = group ? entry.parent === group : entry.parent?.tree === tree;
      if (inside && !(entry.fiber && entry.fiber.uid === null))
        this.#lastSeen.set(entry, this.#describe(entry, provided));
    }
  }

  /** The rows of the user's configuration: and those they add: not the probe, nor the root that holds them. */
  entries() {
    return [...this.#entries].filter((entry) => entry !== this.own && entry.parent);
  }

  presetOf(entry) {
    for (const fiber of lineage(entry.ctx.fiber)) {
      for (const [tree, id] of this.#presetOfTree) if (tree.ctx.fiber === fiber) return id;
    }
    return null;
  }

  /** The loader keeps no import error, so ask for it again, as dsh's own audit does. */
  async explainImports() {
    const unexplained = this.describe().filter((row) => row.state === "import-failed" && !row.error);
    for (const { entry, package: name } of unexplained) {
      try {
        await entry.parent.tree.import(name);
        this.#importErrors.set(entry, "the module exports no plugin");
      } catch (error) {
        this.#importErrors.set(entry, error);
      }
    }
  }

  describe() {
    const provided = services(this.root);
    return this.entries().map((entry) => {
      const gone = entry.parent.tree.store[entry.options.id] !== entry || entry.fiber?.uid === null;
      const row = (gone && this.#lastSeen.get(entry)) || this.#describe(entry, provided);
      const importError = row.state === "import-failed" ? this.#importErrors.get(entry) : undefined;
      const failure = importError === undefined ? {} : { error: errorText(importError), importError };
      return { ...row, ...failure, complaints: [...(this.#complaints.get(entry) ?? [])], entry };
    });
  }

  #describe(entry, provided) {
    // A failed row of 0.1.x has lost its options by now.
    const options = entry.options.name === undefined ? (this.#options.get(entry) ?? {}) : entry.options;
    const fiber = entry.fiber;
    const needs = Object.keys(fiber?.inject ?? {});
    const parent = entry.parent.ctx.fiber.entry;
    return {
      id: options.id === undefined ? null : String(options.id),
      package: options.name === undefined ? null : String(options.name),
      preset: this.presetOf(entry),
      group: parent?.options.group ? String(parent.options.id) : null,
      ...this.#state(entry, options),
      needs,
      lacks: needs.filter((name) => fiber.ctx.get(name) === undefined),
      provides: provided.filter((service) => service.fiber.entry === entry).map((service) => realmOf(service)),
    };
  }

  #state(entry, options) {
    try {
      if (entry.disabled || entry.disabledOf?.(options)) return { state: "disabled", error: null };
    } catch (error) {
      return { state: "failed", error: errorText(error) };
    }
    const state = entry.fiber?.state;
    const failure = (fiber) => {
      const thrown = this.#thrown.get(fiber);
      return { error: errorText(thrown), thrown, failedFiber: fiber, failedAt: this.#failedAt.get(fiber) };
    };
    const part = this.#partErrors.get(entry);
    if (state === ACTIVE) return { state: "active", ...(part?.state === FAILED ? failure(part) : { error: null }) };
    if (state === PENDING) return { state: "pending", error: null };
    if (this.#errors.has(entry)) return { state: "failed", ...failure(this.#errors.get(entry)) };
    return { state: entry.fiber || entry._initTask ? "starting" : "import-failed", error: null };
  }
}

/** The loader suffixes a realm's symbols with `#ID` of the isolating row, or `@LABEL` if it is shared. */
export function realmOf({ name, key }) {
  return { name, realm: key.description.slice(name.length) || null };
}
