// Runs inside dsh's page, before the page's own scripts. It is sent as text, so it can use only what it is given.

/** Halves are served joined, so a place is given by the half that registers above it, and the lines from there. */
export function placeIn(script, line) {
  const above = script.split("\n", line).join("\n");
  const load = [...above.matchAll(/__ModuleLoader__\??\.load\(\s*\{\s*id\s*:\s*["'`]([^"'`]+)/g)].at(-1);
  return load && { half: load[1].replace(/\/client$/, ""), below: above.slice(load.index).split("\n").length - 1 };
}

export function watch(placeIn) {
  const STATES = ["pending", "starting", "active", "failed"];
  const logged = []; // the arguments of each `console.error`, and each error that nobody caught
  let modules, context;
  let hadCard = false;
  Error.stackTraceLimit = 50;

  const print = console.error;
  console.error = (...parts) => (logged.push(parts), print(...parts));
  addEventListener("error", ({ error }) => error && logged.push([error]));

  // The page hands its loader the modules that it holds, and Cordis among them leads to the entries.
  function onCreate(facade) {
    const create = facade.create;
    facade.create = function (options) {
      hadCard = Boolean(card());
      const fiber = options?.staticModules?.["@deepseek-ai/cordis"]?.Fiber?.prototype;
      const wait = fiber?.await;
      if (wait) {
        fiber.await = function (...given) {
          context ??= this.ctx;
          return wait.apply(this, given);
        };
      }
      return (modules = create.call(this, options));
    };
  }
  Object.defineProperty(window, "__ModuleLoader__", {
    configurable: true,
    set(value) {
      Object.defineProperty(window, "__ModuleLoader__", { value, configurable: true, writable: true, enumerable: true });
      if (typeof value?.create === "function") onCreate(value);
    },
  });

  const card = () => document.querySelector("[data-dsh-boot]");
  const errors = () => logged.flat().filter((part) => part instanceof Error);
  const entries = () => [...(context?.get("loader")?.entries() ?? [])];
  // The page logs the error that ends its boot, and shows it last on its card.
  const bootError = () => errors().findLast((error) => error.message && card()?.textContent.endsWith(error.message));

  function stage() {
    if (bootError()) return "failed";
    if (hadCard && !card()) return "drawn";
    if (modules || card() || document.readyState !== "complete") return "loading";
    return window.__ModuleLoader__ ? "loading" : "other";
  }

  function stateOf({ fiber }) {
    if (fiber) return STATES[fiber.state] ?? "starting";
    return stage() === "loading" ? "pending" : "import-failed";
  }

  function causes(error) {
    const chain = [];
    for (; error != null && chain.length < 8; error = error.cause) chain.push(error);
    return chain;
  }

  const scripts = new Map();
  async function placeOf([, url, line]) {
    if (!scripts.has(url)) scripts.set(url, fetch(url).then((answer) => answer.text(), () => ""));
    return placeIn(await scripts.get(url), Number(line));
  }

  async function describe(error) {
    const chain = causes(error);
    const texts = chain.map((cause) => String(cause.message ?? cause));
    const stack = chain.map((cause) => cause.stack ?? "").reverse().join("\n");
    const frames = [...stack.matchAll(/^ +at .*?(https?:\/\/[^/]+\/plugins\/\S+?):(\d+):\d+\)?$/gm)];
    const places = (await Promise.all(frames.map(placeOf))).filter(Boolean);
    const text = texts.filter((each, index) => !texts.slice(0, index).some((outer) => outer.includes(each))).join(": ");
    // The address of joined halves names them all.
    return { text: text.replace(/\S*plugins\/\?\?\S*/g, "(its script)"), places };
  }

  async function describeEntry(entry) {
    const { name } = entry.options;
    const state = stateOf(entry);
    const needs = state === "pending" ? Object.keys(entry.fiber?.inject ?? {}) : [];
    let error = entry.fiber?._error;
    if (state === "import-failed") error = await modules.import(name, "", {}).then(() => modules.importError?.(name), (thrown) => thrown);
    const lacks = needs.filter((service) => context.get(service) === undefined);
    return { name, state, lacks, error: state !== "active" && error ? await describe(error) : null };
  }

  window[Symbol.for("dshconf.page")] = {
    glance: () => ({ stage: stage(), states: entries().map(stateOf).join() }),
    async read() {
      const crashes = logged.filter(([first]) => /^slot .*crashed/.test(first)).map((parts) => parts.at(-1));
      const isBlank = stage() === "drawn" && !document.getElementById("root")?.childElementCount;
      const error = bootError() ?? (stage() === "drawn" && !isBlank ? undefined : errors().at(-1));
      return {
        outcome: isBlank ? "blank" : stage(),
        entries: await Promise.all(entries().map(describeEntry)),
        error: error ? await describe(error) : null,
        crashes: await Promise.all(crashes.slice(0, 20).map(describe)),
      };
    },
  };
}
