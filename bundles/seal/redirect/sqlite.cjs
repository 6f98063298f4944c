// SQLite opens files in native code, and writes beside a database even to read it. It is given copies.
"use strict";

const { isBuiltin } = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

const { textOf } = require("./intercept.cjs");
const { isSystemError, quietly, unredirected } = require("./system.cjs");
const { childPlace } = require("./view.cjs");
const { placeToChange } = require("./writes.cjs");

const QUOTED = String.raw`'(?:[^']|'')*'|"(?:[^"]|"")*"`;
const COMMENT = String.raw`--[^\n]*|/\*[^]*?\*/`;
const OPENS_FILE = String.raw`\bATTACH\b(?:\s+DATABASE\b)?|\bVACUUM\s+(?:\S+\s+)?INTO\b`;
const FILE_NAME = String.raw`(?:${QUOTED}|\?\d*|[:@$]\w+)(?=\s*(?:AS\b|;|$))`;
const SQL_PARTS = new RegExp(String.raw`${QUOTED}|${COMMENT}|(${OPENS_FILE})\s*(${FILE_NAME})?`, "gi");
const STATEMENT_START = new RegExp(String.raw`(?:^|;)(?:\s|${COMMENT})*$`);

function copyDatabase(copies, file) {
  const place = placeToChange(copies, file, true);
  if (place.stats?.isDirectory()) return place.file;
  for (const suffix of ["-wal", "-journal", "-shm"]) {
    const beside = childPlace(copies.store, place.parent, place.name + suffix);
    if (!beside.stats) continue;
    // SQLite rebuilds the shared memory, which a running program may have locked.
    if (suffix === "-shm" && copies.isReal(beside)) copies.hide(beside);
    else copies.changeable(beside);
  }
  return place.stats ? copies.changeable(place) : copies.create(place);
}

/** Returns what to give SQLite in place of `location`, which is a path or a `file:` URI. */
function databasePath(copies, location) {
  const isPath = typeof location === "string" || location instanceof Uint8Array;
  if (!isPath && !location?.href) return location;
  const text = location.href ?? textOf(location);
  if (/^(|:memory:|file:(:memory:)?(\?.*)?|file:.*[?&]mode=memory(&.*)?)$/.test(text)) return location;
  if (text.startsWith("file:")) {
    const url = new URL(text.replace(/^file:(?![a-z]:)/i, ""), pathToFileURL(process.cwd() + path.sep));
    return pathToFileURL(databasePath(copies, fileURLToPath(url))).href + url.search;
  }
  try {
    return unredirected(() => copyDatabase(copies, text));
  } catch (error) {
    if (!isSystemError(error)) throw error;
    return copies.store.missingPath();
  }
}

/** Returns `sql` with the file of each ATTACH and VACUUM INTO passed through `databasePath`. */
function redirectStatements(copies, database, sql, prepared) {
  return sql.replace(SQL_PARTS, (part, command, file, offset) => {
    if (!command || !STATEMENT_START.test(sql.slice(0, offset))) return part;
    if (!file || !database.function) throw copies.deny("an SQLite statement that opens a computed path");
    if (!prepared.has(database)) database.function("dshconf_path", (location) => databasePath(copies, location));
    prepared.add(database);
    return `${command} dshconf_path(${file})`;
  });
}

function redirectSqlite(copies) {
  if (!isBuiltin("node:sqlite")) return;
  const sqlite = quietly(() => require("node:sqlite"));
  const { DatabaseSync, backup } = sqlite;
  const { prototype } = DatabaseSync;
  const construct = (target, [location, ...rest], newTarget) => {
    return Reflect.construct(target, [databasePath(copies, location), ...rest], newTarget);
  };
  sqlite.DatabaseSync = new Proxy(DatabaseSync, { construct });
  prototype.constructor = sqlite.DatabaseSync;
  if (backup) sqlite.backup = (source, location, ...rest) => backup(source, databasePath(copies, location), ...rest);

  const prepared = new WeakSet();
  for (const name of ["exec", "prepare"]) {
    const original = prototype[name];
    prototype[name] = function (sql, ...rest) {
      if (typeof sql !== "string") return original.call(this, sql, ...rest);
      return original.call(this, redirectStatements(copies, this, sql, prepared), ...rest);
    };
  }
}

module.exports = { redirectSqlite };
