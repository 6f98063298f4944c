// Finds the tools that an agent is sent, and the row behind each.

import { randomUUID } from "node:crypto";

import { around, errorText, isOwnFault, onServiceClass, within } from "./hooks.js";
import { skillsOf } from "./providers.js";

const SKILLS_MS = 3000;

/** Remembers which fiber each tool definition came from. `actor` gives the fiber on whose behalf another acts. */
export class Registrations {
  #fiberOfTool = new WeakMap();
  #fibersOfName = new Map();
  #presenters = [];

  constructor(root, actor) {
    onServiceClass(root, "tools", "register", (prototype) => {
      around(prototype, "register", (tools, call, [definition]) => {
        const undo = call();
        const fiber = actor(tools.ctx.fiber);
        this.#fiberOfTool.set(definition, fiber);
        this.#fibersOfName.set(definition.name, [...this.fibersOf(definition.name), fiber]);
        return undo;
      });
      around(prototype, "presentAs", (tools, call) => {
        const undo = call();
        this.#presenters.push(tools.ctx.fiber);
        return undo;
      });
    });
  }

  fiberOf(definition) {
    return this.#fiberOfTool.get(definition);
  }

  /** The live fibers that have registered a tool of this name. */
  fibersOf(name) {
    return (this.#fibersOfName.get(name) ?? []).filter((fiber) => fiber.uid !== null);
  }

  names() {
    return [...this.#fibersOfName.keys()];
  }

  /** The live fibers that chose how a preset's tools are presented. */
  presenters() {
    return this.#presenters.filter((fiber) => fiber.uid !== null);
  }
}

/** A new, idle agent, made the way dsh's apps make theirs. */
export async function createAgent(root, { preset, setup, agentOptions }) {
  const { provider, model } = root.get("agentDefaultModel")?.currentSelection() ?? {};
  return root.get("agents").create({
    sessionId: `session-${randomUUID()}`,
    meta: { cwd: process.cwd(), ...(preset ? { agentPreset: preset } : {}) },
    agentOptions: agentOptions ?? { provider: provider ?? "deepseek-official", model: model ?? "deepseek-chat" },
    setup,
  });
}

/** The names in the `tools` array of the next request for `scope`. */
export async function sentTools(root, scope, agent) {
  const assembly = await root.get("systemPrompt").assemble({ scope, ...(agent ? { agent } : {}) });
  return assembly.tools.map((tool) => tool.name);
}

/** The names of the tools that are registered for `scope`. `known` holds those that were seen being registered. */
export function registeredTools(tools, scope, known) {
  // Releases after 0.2.3-alpha.2 have `getAll` in place of `schemas`.
  const list = tools.schemas ?? tools.getAll;
  if (list) return [...new Set([...list.call(tools, scope)].map(({ name }) => name))];
  if (!known) throw new TypeError("this dsh has no way to list its tools");
  return known.filter((name) => tools.get(name, scope));
}

/** `work`, or `otherwise` if the registry of tools refuses, as a newer one does while no row selects its root. */
function unlessRefused(work, otherwise) {
  try {
    return work();
  } catch (error) {
    if (error?.code === "TOOL_REGISTRY_UNAVAILABLE") return otherwise;
    throw error;
  }
}

async function scopeWithoutAgent(presets, preset) {
  if (preset === null) return undefined;
  return presets.acquireScope ? (await presets.acquireScope(preset)).key : presets.standingKeyFor(preset);
}

/**
 * What an agent of `preset` (null for the host) is sent, and what is registered for it but withheld.
 * With a `turn`, that is what its request held. `error` says why no request could be made; the lists then hold what is
 * registered all the same. `patience` gives the milliseconds that the next step may take.
 */
export async function surface(root, preset, { entryOf, known, agentOptions, turn, patience }) {
  const [tools, presets] = [root.get("tools"), root.get("agentPresets")];
  if (!tools || !root.get("systemPrompt"))
    return { sent: [], withheld: [], error: "no row provides the tools service" };
  let agent;
  let error = null;
  try {
    if (!root.get("agents")) throw new Error("no row provides the agents service");
    const setup = async (context) => void (preset !== null && (await presets.mount(context, preset)));
    ({ agent } = await within(patience(), createAgent(root, { preset, setup, agentOptions })));
    // 0.1.x does not wait for what listeners add to a new agent.
    await new Promise(setImmediate);
  } catch (failure) {
    if (isOwnFault(failure)) throw failure;
    error = `no agent can be created: ${errorText(failure)}`;
    turn?.fail(failure);
  }
  const scope = agent ?? (await scopeWithoutAgent(presets, preset).catch(() => undefined));
  if (agent) await turn?.run(agent, patience());
  let sent = turn?.tools ?? [];
  try {
    if (agent && !turn?.tools) sent = await within(patience(), sentTools(root, scope, agent));
  } catch (failure) {
    if (isOwnFault(failure)) throw failure;
    error = `no request can be assembled: ${errorText(failure)}`;
  }
  const withheld = unlessRefused(() => registeredTools(tools, scope, known()), []).filter((name) => !sent.includes(name));
  const definitionOf = (name) => unlessRefused(() => tools.get?.(name, scope));
  const withRow = (name) => ({ name, entry: entryOf(name, definitionOf(name)) });
  const skills = await within(Math.min(patience(), SKILLS_MS), skillsOf(root, scope)).catch(() => []);
  return { sent: sent.map(withRow), withheld: withheld.sort().map(withRow), error, turn, skills };
}
