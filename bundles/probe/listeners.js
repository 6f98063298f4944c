// Follows event listeners, to tell which row added a tool to an agent, and which one threw or stalled in a turn.

import { AsyncLocalStorage } from "node:async_hooks";

import { around, definer, lineage, watchStream } from "./hooks.js";

// In these, a row acts through the agent's context, which is not the row's.
const AGENT_EVENT = /^(agent\/|tools\/change$)/;
// A turn goes on only with what the listeners of these return.
const TURN_EVENT = /^(agent\/|system-prompt\/assemble$|llm\/stream$)/;
const TOOL_EVENT = /^tools\/(pre-|post-)?execute$/;
const SLIPS = [TypeError, ReferenceError, SyntaxError];

export class Listeners {
  #running = new AsyncLocalStorage();
  #causes = new WeakMap();
  #following = false;
  #calls = [];

  constructor(root, acting) {
    this.root = root;
    this.acting = acting;
    root.on("internal/plugin", (fiber) => void (fiber.uid && this.#noteCause(fiber)), { global: true });
  }

  #noteCause(made) {
    if (this.#running.getStore()) this.#causes.set(made, this.#running.getStore());
  }

  /** The fiber on whose behalf `fiber` acts now. */
  actor(fiber) {
    return this.#running.getStore() ?? this.#causeOf(fiber);
  }

  #causeOf(fiber) {
    return this.#causes.get([...lineage(fiber)].find((ancestor) => this.#causes.has(ancestor))) ?? fiber;
  }

  /** Begin to follow, and forget the calls so far. */
  restart() {
    this.#calls = [];
    if (this.#following) return;
    this.#following = true;
    const prototype = definer(this.root.events, "dispatch");
    around(prototype, "register", (_, call, [, , callback]) => (this.#noteCause(callback), call()));
    around(prototype, "dispatch", (events, call, [type, args]) => {
      const event = args.find((argument) => typeof argument === "string") ?? "internal/";
      const hooks = event.startsWith("internal/") ? [] : [...(events._hooks[event] ?? [])];
      // Cordis removes a hook by its callback, so ours stands in only while the list is made.
      const callbacks = hooks.map((hook) => hook.callback);
      for (const hook of hooks) hook.callback = this.#followed(hook, event, type === "waterfall");
      try {
        return call();
      } finally {
        hooks.forEach((hook, index) => (hook.callback = callbacks[index]));
      }
    });
  }

  #followed({ callback, ctx }, event, hasNext) {
    const fiber = this.#causes.get(callback) ?? this.#causeOf(ctx.fiber);
    const asRow = (work) => this.acting.as(fiber.entry, work);
    const run = AGENT_EVENT.test(event) ? (work) => this.#running.run(fiber, () => asRow(work)) : asRow;
    const calls = this.#calls;
    return function (...args) {
      const call = { entry: fiber.entry, event, hasNext };
      calls.push(call);
      if (hasNext) {
        const next = args.pop();
        args.push((...given) => track((call.next = {}), () => next(...given)));
      }
      return track(call, () => run(() => callback.apply(this, args)));
    };
  }

  of(event) {
    return this.#calls.filter((call) => call.event === event);
  }

  /** The listeners that threw one of `errors` themselves, the innermost first. */
  throwers(errors) {
    const own = ({ threw, error, next }) =>
      threw && errors.includes(error) && !(next?.threw && errors.includes(next.error));
    return this.#calls.filter(own).reverse();
  }

  /** The listeners that have not returned, and are not waiting for the next one. */
  stalled() {
    // A tool call goes on without the answer to `tools/pre-execute`.
    const holdsTurn = (event) => TURN_EVENT.test(event) || ["tools/execute", "tools/post-execute"].includes(event);
    return this.#calls.filter(({ busy, next, event }) => busy && !next?.busy && holdsTurn(event)).reverse();
  }

  /** The listeners that did not pass a turn on: they never called `next`, or dropped or refused what it gave. */
  interrupters() {
    const drops = ({ value, next }) =>
      !next || (value === undefined && next.value !== undefined) || (refuses(value) && !refuses(next.value));
    return this.#calls.filter(
      (call) => call.hasNext && TURN_EVENT.test(call.event) && !call.busy && !call.threw && drops(call),
    );
  }

  /** The listeners that returned something else than they were given. */
  changers() {
    return this.#calls.filter(({ event, next, value }) => TURN_EVENT.test(event) && next && value !== next.value);
  }

  /** The listener that spoilt a tool call by mistake. Any other error may be its way to refuse the call. */
  slipInToolCall() {
    const isSlip = (error) =>
      SLIPS.some((type) => error instanceof type) || / without inject$/.test(error?.message);
    const slipped = ({ event, threw, error, busy, value, next }) => {
      if (threw) return isSlip(error) && !next?.threw;
      return !busy && !isAnswer(event, value) && (!next || isAnswer(event, next.value));
    };
    return this.#calls.findLast((call) => call.entry && TOOL_EVENT.test(call.event) && slipped(call));
  }

  /** The listeners that changed the provider, the model or the effort of a request, the outermost first. */
  routers() {
    const differs = ({ value, next }) =>
      value && ["provider", "model", "reasoningEffort"].some((key) => value[key] !== next?.value?.[key]);
    return this.#calls.filter((call) => call.event === "agent/request" && differs(call));
  }
}

function isAnswer(event, value) {
  if (event !== "tools/execute") return value !== undefined;
  return value?.isError !== undefined || value?.value !== undefined;
}

function refuses(decision) {
  return decision?.kind === "reject" || decision?.messages?.length === 0;
}

/** Run `work`, and keep `state` told of how it fares. A rejection that nobody handles stays unhandled. */
function track(state, work) {
  const fail = (error) => {
    Object.assign(state, { busy: false, threw: true, error });
    throw error;
  };
  const finish = (value) => Object.assign(state, { busy: false, value }).value;
  const follow = (result) => (result instanceof Promise ? result.then(finish, fail) : finish(result));
  state.busy = true;
  try {
    const result = work();
    if (result?.[Symbol.toStringTag] !== "AsyncGenerator") return follow(result);
    return finish(watchStream(result, (step) => track(state, step)));
  } catch (error) {
    return fail(error);
  }
}
