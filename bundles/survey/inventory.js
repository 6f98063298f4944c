// Lists what an installation carries: its packages, their entry points, and the rows of its bundles.

import { existsSync, readFileSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const SCOPE = "@deepseek-ai";
// Browser code, type stubs and programs of their own, which must not be imported here.
const NOT_FOR_THE_LOADER = /\*|\.\w+$|(^|\/)(client|types|typert|remote|worker|runner|bin|process)(\/|$)/;

/** The first copy of each package in dsh's scope, nearest to the anchor first. */
export function findPackages(anchor) {
  const packages = new Map();
  const queue = [join(anchor, "node_modules")];
  for (let folder = anchor; dirname(folder) !== folder; folder = dirname(folder)) {
    if (basename(folder) === "node_modules") queue.push(folder);
  }
  for (const modules of queue) {
    const scope = join(modules, SCOPE);
    for (const child of existsSync(scope) ? readdirSync(scope).sort() : []) {
      const name = `${SCOPE}/${child}`;
      if (packages.has(name) || !existsSync(join(scope, child, "package.json"))) continue;
      const folder = followLinks(join(scope, child));
      packages.set(name, { name, folder, manifest: JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) });
      // pnpm keeps a package's dependencies beside its real folder.
      queue.push(...[join(folder, "node_modules"), dirname(dirname(folder))].filter((next) => !queue.includes(next)));
    }
  }
  return packages;
}

export function followLinks(path) {
  try {
    return realpathSync(path);
  } catch {
    return path; // a wheel's packed file system has no links, and cannot answer
  }
}

/** The names under which a row could ask for this package. */
export function entryPoints({ name, manifest }) {
  const keys = Object.keys(typeof manifest.exports === "object" ? manifest.exports : {}).filter(
    (key) => key[0] === ".",
  );
  if (!keys.length) return manifest.main || manifest.exports ? [name] : [];
  return keys.filter((key) => key === "." || !NOT_FOR_THE_LOADER.test(key.slice(2))).map((key) => name + key.slice(1));
}

/** Every row that a bundle inserts, those inside groups and presets included. */
export function bundleRows({ folder, manifest }, parse) {
  const files = [manifest.dsh?.bundle?.patch ?? []].flat();
  return files.flatMap((file) => rowsIn(parse(readFileSync(join(folder, file), "utf8"))));
}

/** The rows of the preset folders that 0.1.x ships inside a package. */
export function presetRows({ folder }, parse) {
  const presets = [join(folder, "presets"), join(folder, "config", "agent-presets")].find(existsSync);
  const files = (presets ? readdirSync(presets).sort() : []).map((id) => join(presets, id, "agent.cordis.yml"));
  return files
    .filter((file) => existsSync(file))
    .flatMap((file) => rowsIn([{ insert: parse(readFileSync(file, "utf8")) }]));
}

function rowsIn(patches) {
  const children = (row) => (row.group ? row.config : row.config?.plugins) ?? [];
  const flatten = (rows) => rows.flatMap((row) => [row, ...flatten(children(row))]);
  return patches.flatMap((patch) => flatten(patch.insert ?? children(patch)));
}
