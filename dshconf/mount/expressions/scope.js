// What a `!!js` expression sees instead of Node. Whatever depends on the real host makes the answer "unknown".
(function (facts) {
  const stringify = JSON.stringify;
  const describe = Reflect.getOwnPropertyDescriptor;
  const run = new Function("ctx", "expr", "with (ctx) { return eval(expr) }");
  let reads, unknown, undefinedName;

  function note(what) {
    if (!reads.includes(what)) reads.push(what);
  }
  // `what` is listed among the reads. decide.py words the `reason`, with the `name` that it is about.
  function giveUp(what, reason = "host", name = what) {
    note(what);
    unknown ??= [reason, name];
    throw new Error("unknown");
  }
  // An object of which only some members are known.
  function partial(name, members) {
    return new Proxy(members, {
      get: (target, key) => (typeof key === "symbol" || key in target ? target[key] : giveUp(`${name}.${key}`)),
      has: (target, key) => key in target || giveUp(`${name}.${String(key)}`),
      ownKeys: () => giveUp(name),
      set: () => giveUp(`a change to ${name}`, "change", name),
    });
  }
  function fact(what, value) {
    note(what);
    return value;
  }

  const windows = facts.platform === "win32";
  const variables = new Map(Object.entries(facts.env).map(([name, value]) => [windows ? name.toUpperCase() : name, value]));
  const variable = (name) => fact(`process.env.${name}`, variables.get(windows ? name.toUpperCase() : name));
  const env = new Proxy({}, {
    get: (target, key) => (typeof key === "symbol" || key in target ? target[key] : variable(key)),
    has: (_, key) => variable(String(key)) !== undefined,
    ownKeys: () => fact("process.env", Object.keys(facts.env)),
    getOwnPropertyDescriptor(_, key) {
      const value = variable(String(key));
      return value === undefined ? undefined : { value, enumerable: true, configurable: true, writable: true };
    },
    set: () => giveUp("a change to process.env", "change", "process.env"),
    deleteProperty: () => giveUp("a change to process.env", "change", "process.env"),
  });

  // Paths keep this machine's form whatever the platform asked about, since the folders are this machine's.
  const sep = facts.cwd.startsWith("/") ? "/" : "\\";
  const splitter = sep === "/" ? /\// : /[\\/]/;
  const rootOf = (path) => (sep === "/" ? /^\/?/ : /^(?:[A-Za-z]:[\\/]|[\\/]{1,2})?/).exec(path)[0];
  function text(path) {
    if (typeof path !== "string") throw new TypeError(`The "path" argument must be of type string. Received ${path}`);
    return path;
  }
  function join(...parts) {
    const path = parts.map(text).filter(Boolean).join(sep);
    const root = rootOf(path);
    const kept = [];
    for (const part of path.slice(root.length).split(splitter)) {
      if (part === ".." && kept.length && kept.at(-1) !== "..") kept.pop();
      else if (part && part !== "." && !(part === ".." && root)) kept.push(part);
    }
    const body = kept.join(sep) || (root ? "" : ".");
    return root.replaceAll("/", sep) + body + (body && splitter.test(path.slice(-1)) ? sep : "");
  }
  function resolve(...parts) {
    const start = parts.map(text).findLastIndex(rootOf);
    const path = join(...(start < 0 ? [fact("process.cwd()", facts.cwd), ...parts] : parts.slice(start)));
    return path.length > rootOf(path).length && path.endsWith(sep) ? path.slice(0, -1) : path;
  }
  const modules = {
    path: partial("path", { join, resolve, isAbsolute: (path) => rootOf(text(path)) !== "" }),
    os: partial("os", { homedir: () => fact("os.homedir()", facts.userHome), platform: () => process.platform }),
  };

  const process = partial("process", {
    env,
    get platform() { return fact("process.platform", facts.platform); },
    cwd: () => fact("process.cwd()", facts.cwd),
    getBuiltinModule(name) {
      const bare = String(name).replace(/^node:/, "");
      return Object.hasOwn(modules, bare) ? modules[bare] : giveUp(`node:${bare}`);
    },
  });
  const dshHomePath = (...parts) => fact("dshHomePath()", join(facts.home, ...parts));
  const profileContext = facts.profileContext ? partial("profileContext", facts.profileContext) : undefined;
  const provided = {
    dshHomePath,
    get baseUrl() { return fact("baseUrl", facts.baseUrl); },
    get profileContext() { return fact("profileContext", profileContext); },
  };
  const ctx = partial("ctx", Object.setPrototypeOf({
    get: (name) => (name !== "baseUrl" && Object.hasOwn(provided, name) ? provided[name] : giveUp(`ctx.get('${name}')`)),
  }, provided));

  globalThis.process = process;
  // Those of a boot on Node 24, and some that only later versions have: an installation from npm runs on any.
  const hostGlobals = `AbortController AbortSignal Atomics Blob BroadcastChannel Buffer ByteLengthQueuingStrategy
    CloseEvent CompressionStream CountQueuingStrategy Crypto CryptoKey CustomEvent Date DecompressionStream ErrorEvent
    Event EventSource EventTarget File FormData Headers Intl MessageChannel MessageEvent MessagePort Navigator
    Performance PerformanceEntry PerformanceMark PerformanceMeasure PerformanceObserver PerformanceObserverEntryList
    PerformanceResourceTiming QuotaExceededError ReadableByteStreamController ReadableStream ReadableStreamBYOBReader
    ReadableStreamBYOBRequest ReadableStreamDefaultController ReadableStreamDefaultReader Request Response
    SharedArrayBuffer Storage SubtleCrypto Temporal TextDecoder TextDecoderStream TextEncoder TextEncoderStream
    TransformStream TransformStreamDefaultController URL URLPattern URLSearchParams WebAssembly WebSocket
    WritableStream WritableStreamDefaultController WritableStreamDefaultWriter __schemastery_index__
    __schemastery_refs__ clearImmediate clearInterval clearTimeout console crypto fetch localStorage navigator
    performance queueMicrotask sessionStorage setImmediate setInterval setTimeout structuredClone`.split(/\s+/);
  for (const name of hostGlobals) Object.defineProperty(globalThis, name, { get: () => giveUp(name) });
  // Only QuickJS has it.
  const { InternalError } = globalThis;
  delete globalThis.InternalError;
  globalThis.global = globalThis.globalThis = new Proxy(globalThis, {
    has: (target, key) => (hostGlobals.includes(key) ? giveUp(key) : key in target),
    getOwnPropertyDescriptor: (target, key) => (hostGlobals.includes(key) ? giveUp(key) : describe(target, key)),
    ownKeys: () => giveUp("the list of globals", "globals"),
  });
  Math.random = () => giveUp("Math.random()");
  for (const type of [Number, String, Array]) type.prototype.toLocaleString = () => giveUp("the locale", "locale");

  const contextMembers = new Set(["root", "fiber", "loader", "logger", "reflect", "registry", "events"]);
  const scope = new Proxy({}, {
    has(_, name) {
      if (name === "ctx" || name === "get" || name in provided || contextMembers.has(name)) {
        return name !== "profileContext" || profileContext !== undefined;
      }
      return false;
    },
    get: (_, name) => (name === Symbol.unscopables ? undefined : name === "ctx" ? ctx : ctx[name]),
  });

  function plain(_, value) {
    if (typeof value === "function" || typeof value === "symbol" || typeof value === "bigint" || value instanceof Promise) {
      giveUp("a value that is not data", "not-data");
    }
    if (value instanceof RegExp || value instanceof Map || value instanceof Set) giveUp("a value that is not data", "not-data");
    return value;
  }

  return function decide(source) {
    reads = [];
    unknown = undefinedName = undefined;
    let json, special, error;
    try {
      const value = run(scope, source);
      if (typeof value === "number" && !Number.isFinite(value)) special = String(value);
      json = stringify(value, plain);
      if (json?.length > facts.longest) giveUp("a very large value", "too-large");
    } catch (thrown) {
      json = undefined;
      if (thrown === null || thrown instanceof InternalError || /stack/.test(thrown?.message)) unknown ??= ["resources"];
      error = String(thrown);
      // Not cut short, since half a secret would not be recognised when it is shown.
      if (error.length > 1000) error = `${/^\w{0,40}Error/.exec(error) ?? "Error"}: a very long message`;
      if (thrown instanceof ReferenceError) undefinedName = /^'?([\w$]+)'? is not defined/.exec(thrown.message)?.[1];
    }
    return stringify({ json, special, error, unknown, undefinedName, reads: reads.slice(0, 200) });
  };
})
