// Hands the guards on to workers and child processes, and marks each with the row that started it.
// Where the system seals nothing, it also refuses what the guards cannot follow: other programs, addons and signals.

const childProcess = require("node:child_process");
const { appendFileSync } = require("node:fs");
const { basename, isAbsolute, join } = require("node:path");
const threads = require("node:worker_threads");

const { guard } = require("./around.cjs");
const { isNode, startsOnlyNode } = require("./launchers.cjs");
const { onlyLists } = require("./network.cjs");

const PRELOAD = `--require ${JSON.stringify(join(__dirname, "index.cjs"))}`;
const GUARDS = process.env.DSHCONF_GUARDS;
// Package runners find what they have cached only if they are told not to look for a newer release.
const OFFLINE = { npm_config_offline: "true", UV_OFFLINE: "1" };

function guardPrograms(seal) {
  const { alone, reach, redirect, sealed, shared } = seal.settings;
  const started = new Set([process.pid]);
  const isServer = () => seal.role() === "server";

  function marked(env, { withGuards }) {
    const marks = { DSHCONF_STARTED_BY: seal.actor() ?? "", DSHCONF_ROLE: seal.role() };
    const result = { ...env, ...(reach === "all" ? {} : OFFLINE), ...marks };
    const others = (result.NODE_OPTIONS ?? "").replace(PRELOAD, "").trim();
    if (withGuards) return { ...result, NODE_OPTIONS: `${PRELOAD} ${others}`.trim(), DSHCONF_GUARDS: GUARDS };
    return { ...result, NODE_OPTIONS: others };
  }

  function refusal(file, isGuarded = isNode(file)) {
    if (seal.modelCall() || (alone && !isGuarded)) return seal.denials.refuse("program", basename(file), "EACCES");
  }

  // The probe's browser is held back by its own flags where the system seals nothing.
  let isBrowser = false;
  seal.startBrowser = (start) => {
    isBrowser = true;
    try {
      return start();
    } finally {
      isBrowser = false;
    }
  };

  guard(childProcess.ChildProcess.prototype, "spawn", (child, call, [options]) => {
    if (isBrowser) return call();
    const env = Object.fromEntries((options.envPairs ?? []).map((pair) => pair.split(/(?<=.)=(.*)/s, 2)));
    const place = { env, cwd: options.cwd };
    const isLaunched = alone && isServer() && startsOnlyNode(options.file, options.args.slice(1), place);
    const isGuarded = isLaunched || isNode(options.file);
    const error = refusal(options.file, isGuarded);
    // A program that does not exist fails in all the ways that callers expect.
    if (error) options.file = join(shared, "refused");
    if (error) child.prependListener("error", (actual) => Object.assign(actual, { message: error.message, cause: error }));
    const words = [...Object.values(env), ...options.args];
    options.envPairs = Object.entries(marked(env, { withGuards: Boolean(redirect) })).map((pair) => pair.join("="));
    const name = basename(options.file);
    if (!error && isAbsolute(options.file)) options.file = seal.diskPath(options.file);
    if (options.cwd) options.cwd = seal.diskPath(options.cwd);
    const result = call();
    if (!child.pid) return result;
    started.add(child.pid);
    if (isServer() && words.some((word) => seal.secrets.isIn(word))) seal.denials.note("secret", name);
    if (alone && isServer() && child.stdin && !process.env.DSHCONF_ROLE) refuseCalls(seal, child, name);
    if (!(redirect && isGuarded)) seal.denials.note("unseen", name);
    // On Linux, the keeper finds every descendant by itself.
    if (options.detached && process.platform === "darwin") appendFileSync(join(shared, "groups"), `${child.pid}\n`);
    return result;
  });

  for (const method of ["spawnSync", "execFileSync", "execSync"]) {
    guard(childProcess, method, (_, call, [file, ...rest]) => {
      const options = rest.find((argument) => argument && !Array.isArray(argument)) ?? {};
      const usesShell = method === "execSync" || options.shell;
      const error = refusal(usesShell ? "a shell" : String(file));
      if (error && method !== "spawnSync") throw error;
      if (error) return { error, status: null, signal: null, output: null, pid: 0, stdout: null, stderr: null };
      const env = marked(options.env ?? process.env, { withGuards: Boolean(redirect) });
      seal.denials.note("unseen", usesShell ? "a shell" : basename(file));
      return call(file, ...rest.filter(Array.isArray), { ...options, env, cwd: options.cwd && seal.diskPath(options.cwd) });
    });
  }

  threads.Worker = class Worker extends threads.Worker {
    constructor(file, options = {}) {
      const env = options.env === threads.SHARE_ENV ? options.env : marked(options.env ?? process.env, { withGuards: true });
      super(file, { ...options, env });
    }
  };

  if (!sealed) return;
  guard(process, "kill", (_, call, [id, signal]) => {
    if (started.has(Math.abs(id))) return call();
    if (signal !== 0 && redirect) throw seal.denials.refuse("signal", `process ${id}`, "EPERM");
    try {
      return call();
    } catch (error) {
      // The system's seal hides the user's processes.
      if (!alone) seal.denials.note("signal", `process ${id}`, { refused: true });
      throw error;
    }
  });
  guard(process, "dlopen", (_, call, [, file]) => {
    const isLooseServer = alone && process.env.DSHCONF_ROLE === "server";
    if (seal.role() !== "plugin" && !isLooseServer) return call();
    if (alone) throw seal.denials.refuse("addon", basename(file), "ERR_DLOPEN_FAILED");
    seal.denials.note("unseen", basename(file));
    return call();
  });
}

/** The guards are the weakest seal, so under them no MCP server is asked for more than its lists. */
function refuseCalls(seal, child, name) {
  guard(child.stdin, "write", (_, call, [message]) => {
    if (onlyLists(String(message))) return call();
    throw seal.denials.refuse("call", name, "EACCES");
  });
}

module.exports = { guardPrograms };
