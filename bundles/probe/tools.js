// Finds the tools that an agent is sent, and the row behind each.

import { randomUUID } from "node:crypto";

import { around, errorText, onServiceClass, within } from "./hooks.js";
import { skillsOf } from "./providers.js";

const SKILLS_MS = 3000;

/** Remembers which fiber each tool definition came from. `actor` gives the fiber on whose behalf another acts. */
export class Registrations {
  #fiberOfTool = new WeakMap();
  #presenters = [];

  constructor(root, actor) {
    onServiceClass(root, "tools", "register", (prototype) => {
      around(prototype, "register", (tools, call, [definition]) => {
        const undo = call();
        this.#fiberOfTool.set(definition, actor(tools.ctx.fiber));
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

async function scopeWithoutAgent(presets, preset) {
  if (preset === null) return undefined;
  return presets.acquireScope ? (await presets.acquireScope(preset)).key : presets.standingKeyFor(preset);
}

/**
 * What an agent of `preset` (null for the host) is sent, and what is registered for it but withheld.
 * With a `turn`, that is what its request held. `error` says why no request could be made; the lists then hold what is
 * registered all the same. `patience` gives the milliseconds that the next step may take.
 */
export async function surface(root, preset, { entryOf, agentOptions, turn, patience }) {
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
    error = `no agent can be created: ${errorText(failure)}`;
    turn?.fail(failure);
  }
  const scope = agent ?? (await scopeWithoutAgent(presets, preset));
  if (agent) await turn?.run(agent, patience());
  let sent = turn?.tools ?? [];
  try {
    if (agent && !turn?.tools) sent = await within(patience(), sentTools(root, scope, agent));
  } catch (failure) {
    error = `no request can be assembled: ${errorText(failure)}`;
  }
  const withheld = tools
    .schemas(scope)
    .map((tool) => tool.name)
    .filter((name) => !sent.includes(name));
  const withRow = (name) => ({ name, entry: entryOf(tools.get(name, scope), preset) });
  const skills = await within(Math.min(patience(), SKILLS_MS), skillsOf(root, scope)).catch(() => []);
  return { sent: sent.map(withRow), withheld: withheld.sort().map(withRow), error, turn, skills };
}
