// Runs one turn of an agent, in which the stand-in for the model calls a tool and then answers.
// Says who is involved if it goes wrong.

import { randomUUID } from "node:crypto";

import { Late, around, causes, errorText, framesOf, isOwnFault, services, within } from "./hooks.js";
import { TOOL, ToolCall } from "./tool-call.js";

const PROMPT = "This is a trial turn of dshconf. Answer ok.";
const DEFAULT_ROUTE = { provider: "deepseek-official", model: "deepseek-flash" };
const [ACP, SDK] = ["@deepseek-ai/dsh-acp", "@deepseek-ai/dsh-sdk-jsonrpc-server"];
// A plugin can keep a turn going until the model says something that the stand-in never does.
const MOST_REQUESTS = 10;
// A turn that had less time than this may only have been slow.
const SHORTEST_HANG_MS = 3000;

/** The provider and model that the profile's app gives a new session, and the row that chooses them. */
export function routeOf(root, entries) {
  const app = (name) => entries.find((entry) => entry.options.name === name && entry.fiber?.config && !entry.disabled);
  if (app(ACP)) {
    const { provider, model } = app(ACP).fiber.config;
    return { options: { provider, model }, entry: app(ACP) };
  }
  const chooser = services(root).find(({ name }) => name === "agentDefaultModel");
  // A client of the SDK names its own.
  if (app(SDK) || !chooser) return { options: DEFAULT_ROUTE };
  return { options: { ...chooser.value.currentSelection() }, entry: chooser.fiber.entry };
}

export class Turn {
  outcome = "hung";
  error = null;
  code = null;
  frames = [];
  clash = undefined;
  tools = null; // those of its first request
  requestedAt = null;
  #stage = "start";
  #toolCall = new ToolCall();
  #endedAt = null;
  #suspects = [];
  #began = Date.now();

  constructor(root, route, { listeners, claims, standIn, gaps }) {
    Object.assign(this, { root, route, listeners, claims, standIn, gaps });
    this.request = { ...route.options };
  }

  /** Send one message, and wait for at most `milliseconds` until the agent is idle again. */
  async run(agent, milliseconds) {
    const llm = this.root.get("llm");
    if (!this.standIn.covers(llm)) return this.skip("no stand-in fits this dsh's llm service");
    // The SDK's server mounts the default adapter itself if no row has.
    if (!this.route.entry && !llm.listProviders().some(({ id }) => id === this.request.provider)) {
      llm.registerAdapter([this.request.provider], ANY_MODEL);
    }
    const seen = this.#watch(agent);
    try {
      const content = [{ type: "text", text: PROMPT }];
      agent.followup({ id: randomUUID(), role: "user", content, source: { kind: "user" } });
      await within(milliseconds, agent.whenIdle());
      if ("error" in seen) throw seen.error;
      this.#judge(seen);
    } catch (error) {
      if (isOwnFault(error)) throw error;
      this.fail(error);
    }
    for (const stop of seen.stops) stop();
  }

  #watch(agent) {
    const seen = { requests: 0 };
    const on = (event, listener) => this.root.on(event, listener, { global: true, prepend: true });
    this.standIn.onRequest = ({ sessionId, purpose, tools }, error) => {
      if (sessionId !== agent.session.id || purpose) return;
      if (error) return void (seen.error = error);
      this.tools ??= (tools ?? []).map((tool) => tool.name);
      this.requestedAt ??= Date.now();
      if ((seen.requests += 1) > MOST_REQUESTS) agent.cancel({ kind: "user" });
      // A model that is sent no tools calls none.
      if (seen.requests === 1 && this.tools.length) return this.#toolCall.chunks();
    };
    around(agent, "send", (_, call) => ((seen.sender = this.listeners.actor()), call()));
    seen.stops = [
      ...this.#toolCall.offer(this.root, this.gaps),
      on("agent/error", ({ agent: subject, error }) => {
        if (subject !== agent) return;
        seen.error ??= error;
        this.#endedAt ??= Date.now(); // what plugins do about the error is not its cause
      }),
      on("session/event", (session, { type, data }) => {
        if (session !== agent.session) return;
        if (type === "tool/call") {
          this.#stage = "after-call";
          this.#toolCall.expect(data.callId);
        }
        if (type === "turn/end") seen.end ??= data.reason?.kind;
        if (type === "request/header") seen.asked = Object.assign(this.request, data.header.config);
      }),
    ];
    return seen;
  }

  #judge({ requests, end, asked, sender }) {
    if (requests > MOST_REQUESTS) {
      this.#suspect("prolonged", [{ entry: sender?.entry }]);
      return this.skip(`it was still going after ${MOST_REQUESTS} requests`);
    }
    if (requests && end === "completed") return this.#judgeCall();
    if (this.#toolCall.wasRefused) return this.skip("a plugin ended it over the trial's own tool");
    this.#suspect("interrupted", this.listeners.interrupters());
    if (asked && end === "completed") return this.skip("a plugin answered in the model's place");
    this.#end("failed", requests ? `it was ${end}` : "it ended before the model was asked");
  }

  /** dsh hands an error in a tool call to the model and goes on. Only a slip in a plugin's code counts as a fault. */
  #judgeCall() {
    const { isMade, hasRun, hasFailed, wasLookedUp } = this.#toolCall;
    const slip = hasFailed && this.listeners.slipInToolCall();
    // A plugin that looks the tool up in a list finds every real one.
    const missedTool = wasLookedUp && /\bundefined\b/.test(slip?.error?.message ?? "");
    if (slip && !missedTool && !errorText(slip.error).includes(TOOL)) {
      this.#stage = "call";
      this.frames = framesOf(slip.error);
      this.#suspect(slip.threw ? "threw" : "interrupted", [slip]);
      return this.#end("failed", slip.threw ? errorText(slip.error) : "it returns no result");
    }
    if (isMade && (hasFailed || !hasRun)) this.gaps.add("a tool call that succeeds: the trial's own tool was refused");
    this.#end("passed", null);
  }

  /** Record what ended the turn, or the making of its agent, with the likeliest culprits first. */
  fail(error) {
    if (error instanceof Late) {
      if (Date.now() - this.#began < SHORTEST_HANG_MS)
        return this.skip("too little of the trial's time was left for it");
      this.#suspect("stalled", this.listeners.stalled());
      return this.#end("hung", error.message);
    }
    if (errorText(error).includes(TOOL)) return this.skip("a plugin ended it over the trial's own tool");
    this.#end("failed", errorText(error));
    this.code = typeof error?.code === "string" ? error.code : null;
    this.frames = framesOf(error);
    this.clash = this.claims?.clashOf(error);
    const routers = this.listeners.routers();
    Object.assign(this.request, routers[0]?.value);
    this.#suspect("wrote", this.claims?.promptWriters(this.error) ?? []);
    this.#suspect("assembled", this.listeners.of("system-prompt/assemble"));
    this.#suspect("threw", this.listeners.throwers(causes(error)));
    this.#suspect("interrupted", this.listeners.interrupters());
    this.#suspect("routed", routers);
    this.#suspect("registered", this.claims?.holdersNamedIn(this.error) ?? []);
    this.#suspect("changed", this.listeners.changers());
  }

  #suspect(how, calls) {
    this.#suspects.push(...calls.filter(({ entry }) => entry).map(({ entry, event }) => ({ entry, how, event })));
  }

  /** Record why the turn proves nothing. */
  skip(reason) {
    this.#end("not-run", reason);
  }

  #end(outcome, error) {
    Object.assign(this, { outcome, error });
    this.#endedAt ??= Date.now();
  }

  /** `indexOf` gives a row's place in the report. */
  describe(indexOf) {
    const { provider = "", model = "" } = this.request;
    return {
      outcome: this.outcome,
      error: this.error,
      code: this.code,
      stage: this.#stage,
      requested: this.tools !== null,
      period: [this.#began, this.#endedAt],
      frames: this.frames,
      clash: describeClash(this.clash, indexOf),
      suspects: this.#suspects.map(({ entry, how, event }) => ({ row: indexOf(entry), how, event: event ?? null })),
      route: {
        provider: String(provider),
        model: String(model),
        chooser: indexOf(this.route.entry),
        adapter: indexOf(this.standIn.ownerOf(provider)),
        providers:
          this.root
            .get("llm")
            ?.listProviders?.()
            .map(({ id }) => id) ?? [],
      },
    };
  }
}

export function describeClash(clash, indexOf) {
  return clash ? { registry: clash.registry, name: clash.name, row: indexOf(clash.entry) } : null;
}

const ANY_MODEL = {
  providerInfo: (id) => ({ id, name: id }),
  providerRetryPolicy() {},
  imageRequestPricing() {},
  listModels: async () => [],
  resolveModel: async (provider, id) => ({ provider, id, name: id }),
  prepareCall: async (provider, id) => ({ model: { provider, id, name: id } }),
};
