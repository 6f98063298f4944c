// Watches MCP servers: how each one ended, its last words, and whether it ever answered.

import { ChildProcess } from "node:child_process";
import { basename } from "node:path";

import { LOADING, around } from "./hooks.js";

export const MCP_CLIENT = "@deepseek-ai/dsh-mcp-client";
const KEPT_CHARACTERS = 8000;

/** Such a server gets its real key, since it is asked only for its lists, and at the address that the user gave. */
export function isHttpServer(entry, config) {
  return entry.options.name === MCP_CLIENT && config?.transport === "streamable-http";
}

export class Servers {
  #seen = new Map();

  /** `entries` lists the rows. A server that has not answered by `deadline` is cut off, so that the boot goes on. */
  constructor(entries, deadline) {
    this.rows = () => entries().filter((entry) => entry.options.name === MCP_CLIENT && entry.fiber?.config);
    around(ChildProcess.prototype, "spawn", (child, call, [options]) => {
      const owners = this.#starting(options);
      // 0.2.1 first asks a second copy, with its errors ignored, which protocol it speaks. That one may well exit.
      const isScout = options.stdio?.[2] === "ignore";
      if (owners.length && Array.isArray(options.stdio)) options.stdio = options.stdio.with(2, "pipe");
      const result = call();
      for (const entry of owners) this.#follow(this.#of(entry), child, isScout);
      return result;
    });
    around(globalThis, "fetch", (_, call, [input]) => {
      const entry = this.rows().find(
        ({ fiber }) => URL.canParse(fiber.config.url) && new URL(fiber.config.url).href === String(input),
      );
      return entry
        ? Promise.race([call(), new Promise((_, reject) => this.#onCutOff(this.#of(entry), reject))])
        : call();
    });
    if (deadline) setTimeout(() => this.#cutOff(), deadline - Date.now()).unref();
  }

  /** The addresses of those that are reached over HTTP. */
  urls() {
    return this.rows().map((entry) => String(entry.fiber.config.url));
  }

  #of(entry) {
    if (!this.#seen.has(entry)) {
      this.#seen.set(entry, { since: Date.now(), waited: null, exit: null, output: "", stops: [] });
    }
    return this.#seen.get(entry);
  }

  /** The rows that a process is started for. Two can be alike in all but their names. */
  #starting({ args = [], envPairs = [], cwd }) {
    // On Windows the words may be escaped into one, for cmd.exe.
    const bare = (word) => String(word).replace(/[\^"\\]/g, "");
    const line = bare(args.join(" "));
    const fits = this.rows().filter(({ fiber: { config } }) => {
      const words = config.command && [basename(config.command), ...config.args];
      const hasVariables = () => Object.entries(config.env).every((pair) => envPairs.includes(pair.join("=")));
      return words && (config.cwd || "") === (cwd || "") && line.includes(bare(words.join(" "))) && hasVariables();
    });
    const detail = ({ fiber: { config } }) => JSON.stringify([config.command, config.args, config.env]).length;
    return fits.filter((entry) => detail(entry) === Math.max(...fits.map(detail)));
  }

  #follow(server, child, isScout) {
    let output = "";
    const keep = (text) => {
      output += text;
      // Whole lines only: half a secret would not be recognised.
      if (output.length > KEPT_CHARACTERS) output = output.slice(-KEPT_CHARACTERS).replace(/^.*\n?/, "");
      server.output = output;
    };
    child.stderr?.setEncoding("utf8").on("data", keep);
    // Some print their complaint where the protocol should be.
    child.stdout?.once("data", (data) => /^\s*\{/.test(data) || keep(String(data)));
    // dsh itself ends a server that it has no use for, by closing its input.
    child.once("exit", (status, signal) => {
      if (!isScout && !child.killed && (status || !child.stdin?.writableEnded)) server.exit = { status, signal };
    });
    this.#onCutOff(server, () => {
      child.kill("SIGKILL");
      // A process that it started may hold these open.
      for (const stream of [child.stdout, child.stderr]) stream?.destroy();
    });
  }

  #onCutOff(server, stop) {
    const run = () => stop(new Error("it did not answer"));
    if (server.waited === null) server.stops.push(run);
    else setImmediate(run);
  }

  #cutOff() {
    for (const entry of this.rows().filter(({ fiber }) => fiber.state === LOADING)) {
      const server = this.#of(entry);
      server.waited = Math.round((Date.now() - server.since) / 1000);
      for (const stop of server.stops) stop();
    }
  }

  describe(entry) {
    const server = this.#seen.get(entry);
    if (!server) return null;
    const { waited, exit, output } = server;
    return { waited, status: exit?.status ?? null, signal: exit?.signal ?? null, output };
  }
}
