// Uses files as plugins do, in the folder `user`, and writes what each use gave to RESULT.
"use strict";

const { execFileSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { createRequire, isBuiltin } = require("node:module");
const os = require("node:os");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Worker } = require("node:worker_threads");

const read = (file) => fs.readFileSync(file, "utf8");

const USES = {
  async namedImport() {
    const { writeFileSync } = await import("node:fs");
    const { appendFile } = await import("node:fs/promises");
    writeFileSync("user/a", "one");
    await appendFile("user/a", " two");
    return read("user/a");
  },
  async newModules() {
    fs.mkdirSync("user/code");
    fs.writeFileSync("user/code/one.cjs", "module.exports = 1;");
    fs.writeFileSync("user/code/two.mjs", "export { default } from './three.mjs';");
    fs.writeFileSync("user/code/three.mjs", "export default 2;");
    const imported = await import(pathToFileURL("user/code/two.mjs"));
    return [createRequire(path.resolve("user/x"))("./code/one.cjs"), imported.default];
  },
  async worker() {
    const source = `require("node:fs").appendFileSync(${JSON.stringify(path.resolve("user/a"))}, " worker")`;
    fs.writeFileSync("user/worker.cjs", source);
    await once(new Worker(path.resolve("user/worker.cjs")), "exit");
    return read("user/a");
  },
  child() {
    if (!/node(\.exe)?$/.test(process.execPath)) return "dsh's executable runs no script";
    fs.writeFileSync("user/child.cjs", 'require("node:fs").renameSync("user/d/a", "user/moved")');
    execFileSync(process.execPath, ["user/child.cjs"]);
    return [read("user/moved"), fs.existsSync("user/d/a")];
  },
  workingFolder() {
    const start = process.cwd();
    fs.mkdirSync("user/new/inner", { recursive: true });
    process.chdir("user/new/inner");
    fs.writeFileSync("../file", "relative");
    const seen = [process.cwd(), fs.realpathSync.native(".")].map((folder) => path.relative(start, folder));
    process.chdir(start);
    return [seen, fs.readdirSync("user/new", { recursive: true }).sort()];
  },
  async watch() {
    const watcher = fs.watch("user/e");
    fs.writeFileSync("user/e/watched", "");
    const [, name] = await once(watcher, "change");
    watcher.close();
    return name;
  },
  devices() {
    fs.writeFileSync(os.devNull, "nothing");
    fs.writeFileSync(1, "");
    return read(os.devNull);
  },
  report() {
    process.report.excludeNetwork = true;
    process.report.writeReport("user/report.json");
    return Object.keys(JSON.parse(read("user/report.json")))[0];
  },
  async sqlite() {
    if (!isBuiltin("node:sqlite")) return "this Node has no SQLite";
    const { DatabaseSync, backup } = await import("node:sqlite");
    const notes = (file, options = {}) => new DatabaseSync(file, options).prepare("SELECT * FROM notes").all();
    const before = notes("user/notes.db", { readOnly: true });
    const database = new DatabaseSync("user/notes.db");
    database.exec("INSERT INTO notes VALUES ('; attach new'); VACUUM INTO 'user/vacuumed.db'");
    database.prepare("ATTACH DATABASE ? AS other").run("user/attached.db");
    database.exec("CREATE TABLE other.notes AS SELECT * FROM main.notes");
    await backup(database, "user/backup.db");
    const files = ["user/vacuumed.db", "user/attached.db", "user/backup.db", pathToFileURL("user/notes.db")];
    return [before, ...files.map((file) => notes(file))];
  },
};

module.exports = async () => {
  const results = {};
  for (const [name, use] of Object.entries(USES)) {
    try {
      results[name] = await use();
    } catch (error) {
      results[name] = { failure: error.stack };
    }
  }
  fs.writeFileSync(process.env.RESULT, JSON.stringify(results));
};
