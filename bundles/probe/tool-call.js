// The tool call of a trial turn. Its tool is never registered: it is found by name alone, so no list of tools has it.

import { randomUUID } from "node:crypto";

import { Late, around, definer, within } from "./hooks.js";

export const TOOL = "dshconf_trial";
// A plugin may wait for a person before it lets a call through.
const GATE_MS = 2000;
const REFUSALS = ["ask", "deny", "cancel"];
const ALLOW = { kind: "allow" };

export class ToolCall {
  id = `call_${randomUUID()}`;
  isMade = false;
  hasRun = false;
  wasRefused = false;
  hasFailed = false;
  wasLookedUp = false;
  #ids = new Set([this.id]);
  #isUnderWay = false;

  /** Note a call that the agent is about to make. A plugin may have given the stand-in's another id, or added one. */
  expect(id) {
    this.#ids.add(id);
  }

  /** Make the tool callable, and return the functions that undo what must be undone. */
  offer(root, gaps) {
    const definition = {
      name: TOOL,
      description: "Does nothing.",
      parameters: { type: "object", properties: {} },
      output: { schema: { type: "string" }, render: (_, text) => [{ type: "text", text }] },
      execute: async () => ((this.hasRun = true), "ok"),
    };
    let offered = true;
    const tools = root.get("tools");
    around(definer(tools, "get"), "get", (_, call, [name]) => (offered && name === TOOL ? definition : call()));
    // Under `ptc`, dsh refuses a direct call of any tool but `run_code`.
    around(definer(tools, "collapses"), "collapses", (_, call, [name]) => name !== TOOL && call());
    if (tools.schemas) {
      around(definer(tools, "schemas"), "schemas", (_, call) => ((this.wasLookedUp ||= this.#isUnderWay), call()));
    }
    const noteResult = ({ callId }, { isError }) => {
      if (!this.#ids.has(callId)) return;
      this.hasFailed = isError;
      this.#isUnderWay = false;
    };
    return [
      () => (offered = false),
      root.on("tools/pre-execute", (call, next) => this.#gate(call, next, gaps), { global: true, prepend: true }),
      root.on("tools/result", noteResult, { global: true }),
    ];
  }

  /** Plugins see the call, and may trip over it, but nobody is asked to approve it. */
  async #gate({ callId, name }, next, gaps) {
    if (!this.#ids.has(callId)) return next();
    this.#isUnderWay = true;
    if (name !== TOOL) {
      this.wasRefused = true;
      return { kind: "deny", reason: "a trial calls no tool but its own" };
    }
    try {
      const decision = await within(GATE_MS, next());
      if (!REFUSALS.includes(decision?.kind)) return decision;
    } catch (error) {
      if (!(error instanceof Late)) throw error;
      gaps.add("whether tool calls are let through: a plugin was slow to decide, or waits for a person");
    }
    this.wasRefused = true;
    return ALLOW;
  }

  /** The call, as a model would stream it after a block of text. */
  *chunks() {
    this.isMade = true;
    const call = { id: this.id, name: TOOL };
    yield { type: "block-start", index: 1, blockType: "tool-call" };
    yield { type: "tool-call-delta", index: 1, ...call, argumentsDelta: "{}" };
    yield { type: "block-end", index: 1, block: { type: "tool-call", ...call, arguments: "{}" } };
    yield { type: "usage", usage: { inputTokens: 1, outputTokens: 1 } };
    yield { type: "finish", reason: { kind: "tool-calls" } };
  }
}
