// Finds the tools that an agent is sent, and the row behind each.

import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";

import { around, errorText, lineage, onServiceClass, within } from "./hooks.js";

const AGENT_EVENT = /^(agent\/|tools\/change$)/;
const PATIENCE_MS = 10_000;

/** Remembers which fiber each tool definition came from. */
export class Registrations {
  #fiberOfTool = new WeakMap();
  #causeOfFiber = new WeakMap();
  #listener = new AsyncLocalStorage();
  #followed = new WeakSet();
  #presenters = [];

  constructor(root) {
    this.root = root;
    onServiceClass(root, "tools", "register", (prototype) => {
      around(prototype, "register", (tools, call, [definition]) => {
        const undo = call();
        this.#fiberOfTool.set(definition, this.#listener.getStore() ?? tools.ctx.fiber);
        return undo;
      });
      around(prototype, "presentAs", (tools, call) => {
        const undo = call();
        this.#presenters.push(tools.ctx.fiber);
        return undo;
      });
    });
    root.on("internal/plugin", (fiber) => this.#noteCause(fiber), { global: true });
  }

  #noteCause(fiber) {
    const cause = this.#listener.getStore();
    if (cause && fiber.uid) this.#causeOfFiber.set(fiber, cause);
  }

  /** A row that adds a tool to each new agent does so through the agent's context, which is not the row's. */
  followAgentListeners() {
    for (const [event, hooks] of Object.entries(this.root.events._hooks)) {
      if (!AGENT_EVENT.test(event)) continue;
      for (const hook of hooks.filter((one) => !this.#followed.has(one))) {
        this.#followed.add(hook);
        around(hook, "callback", (_, call) => this.#listener.run(hook.ctx.fiber, call));
      }
    }
  }

  fiberOf(definition) {
    const fiber = this.#fiberOfTool.get(definition);
    const caused = [...lineage(fiber)].find((ancestor) => this.#causeOfFiber.has(ancestor));
    return caused ? this.#causeOfFiber.get(caused) : fiber;
  }

  /** The live fibers that chose how a preset's tools are presented. */
  presenters() {
    return this.#presenters.filter((fiber) => fiber.uid !== null);
  }
}

/** A new, idle agent, made the way dsh's apps make theirs. */
export async function createAgent(root, { preset, setup }) {
  const { provider, model } = root.get("agentDefaultModel")?.currentSelection() ?? {};
  return root.get("agents").create({
    sessionId: `session-${randomUUID()}`,
    meta: { cwd: process.cwd(), ...(preset ? { agentPreset: preset } : {}) },
    agentOptions: { provider: provider ?? "deepseek-official", model: model ?? "deepseek-chat" },
    setup,
  });
}

/** The names in the `tools` array of the next request for `scope`. */
export async function sentTools(root, scope, agent) {
  const assembly = await root.get("systemPrompt").assemble({ scope, ...(agent ? { agent } : {}) });
  return assembly.tools.map((tool) => tool.name);
}

async function scopeWithoutAgent(presets, preset) {
  if (preset === null) return undefined;
  return presets.acquireScope ? (await presets.acquireScope(preset)).key : presets.standingKeyFor(preset);
}

/**
 * What an agent of `preset` (null for the host) is sent, and what is registered for it but withheld.
 * `error` says why no request could be made; the lists then hold what is registered all the same.
 */
export async function surface(root, preset, entryOf) {
  const [tools, presets] = [root.get("tools"), root.get("agentPresets")];
  if (!tools || !root.get("systemPrompt"))
    return { sent: [], withheld: [], error: "no row provides the tools service" };
  let agent;
  let error = null;
  try {
    if (!root.get("agents")) throw new Error("no row provides the agents service");
    const setup = async (context) => void (preset !== null && (await presets.mount(context, preset)));
    ({ agent } = await within(PATIENCE_MS, createAgent(root, { preset, setup })));
    // 0.1.x does not wait for what listeners add to a new agent.
    await new Promise(setImmediate);
  } catch (failure) {
    error = `no agent can be created: ${errorText(failure)}`;
  }
  const scope = agent ?? (await scopeWithoutAgent(presets, preset));
  let sent = [];
  try {
    if (agent) sent = await within(PATIENCE_MS, sentTools(root, scope, agent));
  } catch (failure) {
    error = `no request can be assembled: ${errorText(failure)}`;
  }
  const withheld = tools
    .schemas(scope)
    .map((tool) => tool.name)
    .filter((name) => !sent.includes(name));
  const withRow = (name) => ({ name, entry: entryOf(tools.get(name, scope), preset) });
  return { sent: sent.map(withRow), withheld: withheld.sort().map(withRow), error };
}
