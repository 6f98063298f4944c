// Tells the guards on behalf of which row the running code acts, so that a denial is held against the right one.

import { AsyncLocalStorage } from "node:async_hooks";

import { around, definer } from "./hooks.js";
import { MCP_CLIENT } from "./servers.js";

export class Acting {
  #entry = new AsyncLocalStorage();
  #marks = new Map();

  /** A row acts while its module loads and its plugin starts, and in all that those set going. */
  constructor(root, ownEntry, gaps) {
    const loads = around(definer(ownEntry, "_init"), "_init", (entry, call) => this.as(entry, call));
    const starts = around(definer(root.fiber, "_execute"), "_execute", (fiber, call) => this.as(fiber.entry, call));
    if (!loads || !starts) gaps.add("which row the seal kept something from: the loader's internals have changed");
  }

  as(entry, work) {
    return entry ? this.#entry.run(entry, work) : work();
  }

  /** Run `work` as dsh itself would, whichever row has set it going. */
  asNobody(work) {
    return this.#entry.run(undefined, work);
  }

  /** A short text that stands for a row in the record of denials. */
  markOf(entry) {
    if (!this.#marks.has(entry)) this.#marks.set(entry, String(this.#marks.size));
    return this.#marks.get(entry);
  }

  entry() {
    return this.#entry.getStore();
  }

  mark() {
    const entry = this.entry();
    return entry ? this.markOf(entry) : null;
  }

  role() {
    const name = this.#entry.getStore()?.options.name;
    if (name === MCP_CLIENT) return "server";
    return name === undefined || /^(@deepseek-ai\/|cordis:)/.test(name) ? "dsh" : "plugin";
  }
}
