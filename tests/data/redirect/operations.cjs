// Runs seeded random file operations in each folder below ROOT, and writes what each gave to RESULT.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { promisify } = require("node:util");

const { ROOT, RESULT, STEPS } = process.env;
const WINDOWS = process.platform === "win32";
const NAMES = ["a", "b", "d", "e", "文 件"];
const STARTS = ["user", "user", "user/d", "user/d", "scratch", ...(WINDOWS ? [] : ["scratch/linked"])];

let state;
function pick(choices) {
  state = (Math.imul(state, 1103515245) + 12345) >>> 0;
  return choices[(state >>> 12) % choices.length];
}

function somePath() {
  const names = [pick(STARTS), pick(NAMES)];
  if (pick([true, false, false, false])) names.push(pick(NAMES));
  const relative = names.join("/");
  return pick([relative, path.resolve(relative)]);
}

function someSpelling() {
  const file = somePath();
  const other = WINDOWS ? file.replace("user", "USER") : `user/d/../../${path.relative(".", file)}`;
  return pick([file, file, Buffer.from(file), pathToFileURL(file), path.toNamespacedPath(file), other]);
}

function call(name, ...args) {
  const form = pick(["sync", "callback", "promise"]);
  current.push(name, form, ...args.map((each) => (each?.constructor === Object ? each : String(each))));
  if (form === "sync") return fs[`${name}Sync`](...args);
  if (form === "callback") return promisify(fs[name])(...args);
  return fs.promises[name](...args);
}

async function withHandle(flags, action) {
  const file = someSpelling();
  current.push("handle", String(file), flags);
  const handle = await fs.promises.open(file, flags);
  try {
    await action(handle);
  } finally {
    await handle.close();
  }
}

function describe(stats) {
  const time = stats.isFile() && stats.mtimeMs < 1e12 ? stats.mtimeMs : "recent";
  return [stats.mode, stats.isFile() && stats.size, time];
}

function tree(folder) {
  return fs
    .readdirSync(folder)
    .sort()
    .map((name) => {
      const file = path.join(folder, name);
      const stats = fs.lstatSync(file);
      if (stats.isSymbolicLink()) return [name, fs.readlinkSync(file)];
      // Node 22 gives a copied folder the default mode, and other versions that of its source.
      if (stats.isDirectory() && file.includes("copy")) return [name, tree(file)];
      return [name, describe(stats), stats.isDirectory() ? tree(file) : fs.readFileSync(file, "utf8")];
    });
}

/** Node's own versions of `cp` disagree on links and on bad input, so only sound copies are compared. */
function copyTree() {
  const source = somePath();
  const hasLinks = (file) => {
    const stats = fs.lstatSync(file);
    return (
      stats.isSymbolicLink() ||
      (stats.isDirectory() && fs.readdirSync(file).some((name) => hasLinks(`${file}/${name}`)))
    );
  };
  if (hasLinks(source)) return undefined;
  return call("cp", source, `user/copy${state}/below`, { recursive: true });
}

const OPERATIONS = [
  () => call("writeFile", someSpelling(), `text ${state}`, { flag: pick(["w", "w", "wx", "a", "r+"]) }),
  () => call("appendFile", someSpelling(), Buffer.from("more")),
  () => call("truncate", somePath(), 2),
  () => call("mkdir", someSpelling()),
  () => call("mkdir", somePath(), { recursive: true }),
  async () => {
    const folder = await call("mkdtemp", "user/temporary-");
    fs.writeFileSync(`${folder}/file`, "");
    fs.rmSync(folder, { recursive: true });
  },
  () => call("rm", `${pick(STARTS)}/${pick(NAMES)}`, { recursive: true, force: pick([true, false]) }),
  () => call("rmdir", someSpelling()),
  () => call("unlink", someSpelling()),
  () => call("rename", someSpelling(), someSpelling()),
  () => call("rename", someSpelling(), someSpelling()),
  () => call("copyFile", pick(["user/a", "user/d/a", "scratch/a"]), someSpelling(), pick([0, 1])),
  () => call("link", someSpelling(), someSpelling()),
  () => call("chmod", someSpelling(), pick([0o700, 0o755])),
  () => call("utimes", someSpelling(), 1000, pick([2000, 3000])),
  () => withHandle(pick(["w", "a", "r+"]), (handle) => handle.writeFile("by handle")),
  () => withHandle("r", (handle) => (WINDOWS ? handle.stat() : handle.chmod(0o750))),
  () => withHandle("r", (handle) => handle.utimes(1000, 4000)),
  () =>
    new Promise((done, failed) => fs.createWriteStream(somePath()).on("error", failed).on("close", done).end("stream")),
  () => call("readFile", someSpelling(), "utf8"),
  () => call("readdir", pick(STARTS)),
  () => call("access", someSpelling(), fs.constants.W_OK),
  () => call("realpath", somePath()),
  () => fs.existsSync(someSpelling()),
  async () => describe(await call(pick(["stat", "lstat"]), someSpelling())),
  async () => {
    const names = [];
    for await (const entry of await call("opendir", pick(STARTS))) names.push([entry.name, entry.isDirectory()]);
    return names.sort();
  },
  copyTree,
];
if (!WINDOWS) {
  OPERATIONS.push(
    () => call("symlink", pick([...NAMES, "d/a", path.resolve(somePath())]), someSpelling()),
    () => call("readlink", someSpelling()),
  );
}

let current;
async function main() {
  const results = [];
  for (const seed of fs.readdirSync(ROOT)) {
    process.chdir(path.join(ROOT, seed));
    state = Number(seed);
    for (let step = 0; step < Number(STEPS); step += 1) {
      current = [seed, step];
      try {
        current.push({ value: await pick(OPERATIONS)() });
      } catch (error) {
        // Node words the errors of `opendir` and of recursive calls differently from one form or version to the next.
        const varies = current[2] === "opendir" || current.at(-1)?.recursive;
        current.push({ code: error.code, message: varies || error.message });
      }
      results.push(current);
    }
    results.push([seed, tree("user"), tree("scratch")]);
  }
  fs.writeFileSync(RESULT, JSON.stringify(results));
}

module.exports = main;
