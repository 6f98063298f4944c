// Finds out what lies behind an error that failed a row, where its words alone would mislead.

import { readFileSync } from "node:fs";
import Module from "node:module";
import { fileURLToPath } from "node:url";

import { around, causes, framesOf } from "./hooks.js";

const DSH_PACKAGE = /@deepseek-ai[\\/]([\w.-]+)[\\/](?!.*node_modules)/;
const ABSENT_KEY = /^Cannot (?:read properties of (?:undefined|null) \(reading '(.+)'\)|destructure property '(.+?)' of '(.+?)')/;
const SECOND_PARAMETER = /^[^(]*(?:[^]*?\bconstructor\s*)??\(\s*[\w$]+\s*,\s*([\w$]+|\{)/;
const ASSIGNMENT = /([\w$.#]+)\s*=\s*([\w$]+) *(?=[;,}\r\n])/g;
const QUOTED_KEY = /\[["'](\w+)["']\]/g;

export class Origins {
  #requests = new WeakMap();

  constructor() {
    around(Module.prototype, "require", (parent, call, [name]) => {
      try {
        return call();
      } catch (error) {
        const isLikeBuiltin = typeof name === "string" && Module.isBuiltin(name.split("/")[0]);
        if (isLikeBuiltin && /resolve\.paths/.test(error?.message) && !this.#requests.has(error)) {
          this.#requests.set(error, { name, file: parent.filename });
        }
        throw error;
      }
    });
  }

  describe(entry, error, fiber) {
    const request = causes(error).find((cause) => this.#requests.has(cause));
    return {
      refusedRequest: this.#requests.get(request) ?? null,
      thrownIn: thrownIn(error),
      configKey: entry.options.config == null ? configKey(causes(error).at(-1), fiber) : null,
    };
  }
}

/** The package of dsh's in whose code an error began, leaving Cordis aside. */
function thrownIn(error) {
  const frames = String(causes(error).at(-1)?.stack ?? "").match(/^ +at .*$/gm) ?? [];
  const first = frames.find((frame) => !/@deepseek-ai[\\/]cordis[\\/]/.test(frame));
  const name = DSH_PACKAGE.exec(first ?? "")?.[1];
  return name ? `@deepseek-ai/${name}` : null;
}

/** The key that a plugin read from the config which its row does not have, if that is what threw. */
function configKey(error, fiber) {
  const [, read, destructured, holder] = ABSENT_KEY.exec(error?.message ?? "") ?? [];
  const source = String(fiber?.runtime?.callback);
  const parameter = SECOND_PARAMETER.exec(source)?.[1];
  if (!parameter || !(read ?? destructured)) return null;
  if (destructured && parameter === "{") return ["undefined", "object null"].includes(holder) ? destructured : null;
  const copies = [...source.matchAll(ASSIGNMENT)].filter(([, , value]) => value === parameter).map(([, name]) => name);
  const names = [parameter, "config", "this.config", ...copies];
  if (destructured) return names.includes(holder) ? destructured : null;
  const chains = lineOf(framesOf(error)[0]).replace(QUOTED_KEY, ".$1").match(/[\w$.#]+/g) ?? [];
  return chains.some((chain) => names.some((name) => `${chain}.`.startsWith(`${name}.${read}.`))) ? read : null;
}

function lineOf(frame) {
  try {
    const file = frame.file.startsWith("file:") ? fileURLToPath(frame.file) : frame.file;
    return readFileSync(file, "utf8").split("\n")[frame.line - 1] ?? "";
  } catch {
    return "";
  }
}
