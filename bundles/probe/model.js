// The stand-in for the model. It takes the place of every adapter's request, so none is sent and no key is read.

import { AsyncLocalStorage } from "node:async_hooks";

import { around, definer, errorText, onServiceClass, watchStream } from "./hooks.js";

const ANSWER = "ok";
// An adapter fails so when it asks its host about a model, which a trial does not let it do.
const NEEDS_HOST = /^(ACCOUNT_|TRANSPORT$|MISSING_CREDENTIAL$)/;
const AUTH_HEADER = /^(authorization|x-api-key|cf-aig-authorization)$/i;

export class StandIn {
  /** Is given each request that would have gone out, and may return the chunks that follow the answer's text. */
  onRequest = () => {};
  #call = new AsyncLocalStorage();
  #covered = new WeakSet();
  #owners = new WeakMap();

  constructor(root, gaps) {
    this.root = root;
    this.gaps = gaps;
    for (const registration of root.get("llm")?.adapters.values() ?? []) {
      registration.adapter = this.#muted(registration.adapter);
    }
    onServiceClass(root, "llm", "registerAdapter", (prototype) => this.#cover(prototype));
  }

  covers(llm) {
    return this.#covered.has(definer(llm, "registerAdapter"));
  }

  /** The model call that the running code belongs to, if any. Such code may reach nothing outside the process. */
  currentCall() {
    return this.#call.getStore();
  }

  /** The row that registered a provider. */
  ownerOf(provider) {
    return this.#owners.get(this.root.get("llm")?.adapters?.get(provider)?.adapter);
  }

  #cover(prototype) {
    around(prototype, "registerAdapter", (llm, call, [providers, adapter]) => {
      const muted = this.#muted(adapter);
      this.#owners.set(muted, llm.ctx.fiber.entry);
      return call(providers, muted);
    });
    // A listener of `llm/stream` could send the request itself.
    around(prototype, "streamWithRegistration" in prototype ? "streamWithRegistration" : "stream", (_, call) => {
      const inside = (work) => this.#call.run({}, work);
      const stream = inside(call);
      // What a plugin returns in place of a stream is dsh's to trip over.
      return stream?.[Symbol.asyncIterator] || stream?.[Symbol.iterator] ? watchStream(stream, inside) : stream;
    });
    this.#covered.add(prototype);
  }

  /** `adapter`, which still says what models it has, but whose requests end here. */
  #muted(adapter) {
    const stream = (request) => this.#answer(adapter, request);
    const prepareCall = async (...args) => ({ model: await this.#modelInfo(adapter, ...args), stream });
    const get = (_, key) => {
      if (key === "stream" || key === "prepareCall") return { stream, prepareCall }[key];
      return typeof adapter[key] === "function" && key !== "constructor" ? adapter[key].bind(adapter) : adapter[key];
    };
    return new Proxy(Object.create(adapter), { get, set: (_, key, value) => Reflect.set(adapter, key, value) });
  }

  async #modelInfo(adapter, provider, model, signal) {
    const call = {};
    try {
      return (await this.#call.run(call, () => adapter.prepareCall(provider, model, signal))).model;
    } catch (error) {
      if (!call.refused && !NEEDS_HOST.test(error?.code)) throw error;
      this.gaps.add(`whether provider "${provider}" has the model "${model}", which only its host can say`);
      const effort = this.root.get("agentDefaultModel")?.currentSelection().reasoningEffort;
      return {
        provider,
        id: model,
        name: model,
        ...(effort && { reasoning: { efforts: [{ id: effort, name: effort }] } }),
      };
    }
  }

  async *#answer(adapter, request) {
    await rehearse(adapter, request).catch((error) => {
      this.onRequest(request, error);
      throw error;
    });
    const chunks = this.onRequest(request);
    yield { type: "block-start", index: 0, blockType: "text" };
    yield { type: "text-delta", index: 0, text: ANSWER };
    yield { type: "block-end", index: 0, block: { type: "text", text: ANSWER } };
    if (chunks) return yield* chunks;
    yield { type: "usage", usage: { inputTokens: 1, outputTokens: 1 } };
    yield { type: "finish", reason: { kind: "stop" } };
  }
}

/** Take those steps of a shipped adapter's request that can fail, and need neither its key nor its host. */
async function rehearse(adapter, { provider, model, signal, sessionId }) {
  const type = adapter.constructor?.name;
  const fail = (code, message, cause) => Promise.reject(Object.assign(new Error(message, { cause }), { code }));
  if (type === "DeepSeekAdapter") {
    // Plugins add fields to DeepSeek's requests. Before 0.2.1, one that throws fails the request.
    const request = { body: { model, messages: [] }, signal: signal ?? new AbortController().signal, sessionId };
    try {
      await (adapter.dependencies ?? adapter.config)?.prepareExtensions?.(request);
    } catch (error) {
      await fail("REQUEST_EXTENSION", `the request cannot be prepared: ${errorText(error)}`, error);
    }
  } else if (type === "PiAiAdapter") {
    const profile = adapter.current?.().profiles?.get(provider);
    // A provider that is built in has other ways to find a key, and a name of its own for them.
    const isCustom = profile && profile.piProvider?.auth?.apiKey?.name === profile.displayName;
    if (isCustom && !profile.apiKeyEnv && !Object.keys(profile.headers ?? {}).some((name) => AUTH_HEADER.test(name))) {
      await fail("NO_KEY", `provider "${provider}" has no apiKeyEnv, and dsh sends nothing without a key`);
    }
  }
}
