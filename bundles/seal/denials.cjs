// The record of what the trial kept from whom. Every process of the trial adds lines to one file.

const { appendFileSync } = require("node:fs");
const { join } = require("node:path");

const MOST_FRAMES = 60;

class Denials {
  #errors = new WeakMap();
  #recorded = new Map();

  constructor(seal) {
    this.seal = seal;
    this.file = join(seal.settings.shared, "denials.jsonl");
  }

  /** Record a denial. `kind` is one of those in dshconf's `Denial`. */
  note(kind, target, { by = this.seal.actor(), refused = false } = {}) {
    const denial = { kind, target, by, refused, frames: callers() };
    // A plugin may try again in a tight loop.
    const key = JSON.stringify(denial);
    if (Date.now() - (this.#recorded.get(key) ?? 0) > 200) {
      this.#recorded.set(key, Date.now());
      this.#append(denial);
    }
    return denial;
  }

  /** Record a denial, and return the error that stands for it. */
  refuse(kind, target, code) {
    const error = Object.assign(new Error(`dshconf's trial boot refused this ${kind}: ${target}`), { code });
    this.#errors.set(error, this.note(kind, target, { refused: true }));
    const call = this.seal.modelCall();
    if (call) call.refused = true;
    return error;
  }

  /** If one of `errors` is a refusal, record that nobody caught it, and return true. */
  noteUncaught(errors) {
    const refusal = errors.find((error) => this.#errors.has(error));
    if (refusal) this.#append({ ...this.#errors.get(refusal), uncaught: true });
    return refusal !== undefined;
  }

  #append(denial) {
    appendFileSync(this.file, `${JSON.stringify({ ...denial, at: Date.now() })}\n`);
  }
}

/** The files outside Node.js and dsh whose code is running, the innermost first. */
function callers() {
  const { stackTraceLimit, prepareStackTrace } = Error;
  Object.assign(Error, { stackTraceLimit: MOST_FRAMES, prepareStackTrace: (_, sites) => sites });
  const sites = new Error().stack;
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  return sites
    .map((site) => ({ file: site.getFileName() ?? "node:", line: site.getLineNumber() ?? 0 }))
    .filter(({ file }) => !/^node:|[\\/]@deepseek-ai[\\/]|[\\/]bundles[\\/](seal|probe)[\\/]/.test(file))
    .slice(0, 8);
}

module.exports = { Denials };
