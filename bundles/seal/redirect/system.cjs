// The file system as it really is, and errors in its own form.
"use strict";

const path = require("node:path");
const util = require("node:util");

// A copy, taken before dsh's single executable patches these functions for its packed files.
const fs = { ...require("node:fs") };
const WINDOWS = process.platform === "win32";
const IGNORES_CASE = WINDOWS || process.platform === "darwin";

let depth = 0;

/** Runs `action`, which must be synchronous, with the redirection off. */
function unredirected(action) {
  depth += 1;
  try {
    return action();
  } finally {
    depth -= 1;
  }
}

function isUnredirected() {
  return depth > 0;
}

/** Runs `action` without Node's warnings about experimental features, which a plain boot would not print. */
function quietly(action) {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return action();
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** Returns the form in which two names of one file are equal. */
function fold(name) {
  return IGNORES_CASE ? name.toLowerCase() : name;
}

function isInside(folder, file) {
  return fold(file + path.sep).startsWith(fold(folder + path.sep));
}

function lstat(file) {
  return fs.lstatSync(file, { throwIfNoEntry: false });
}

/** Returns an absolute path without the prefix that Windows allows before a drive or a share. */
function plainWindowsPath(file) {
  const plain = file.replace(/^[\\/]{2}[?.][\\/]UNC[\\/]/i, "\\\\").replace(/^[\\/]{2}[?.][\\/](?=[a-z]:)/i, "");
  return path.resolve(plain);
}

/** Returns the error that Node gives when `syscall` fails with `code` on one or two files. */
function systemError(code, syscall, files = []) {
  const [errno, [, description]] = [...util.getSystemErrorMap()].find(([, [name]]) => name === code);
  const names = files.map((file) => (WINDOWS ? plainWindowsPath(String(file)) : String(file)));
  const quoted = names.map((name) => `'${name}'`).join(" -> ");
  const error = new Error(`${code}: ${description}, ${syscall} ${quoted}`.trimEnd());
  Object.assign(error, { errno, code, syscall });
  if (names.length > 0) error.path = names[0];
  if (names.length > 1) error.dest = names[1];
  return error;
}

/** Throws a system error. The caller's own path and system call are filled in where the call was intercepted. */
function fail(code) {
  throw systemError(code, "open");
}

function isSystemError(error) {
  return Boolean(error?.syscall) && util.getSystemErrorMap().get(error.errno)?.[0] === error.code;
}

module.exports = {
  WINDOWS,
  fail,
  fold,
  fs,
  isInside,
  isSystemError,
  isUnredirected,
  lstat,
  plainWindowsPath,
  quietly,
  systemError,
  unredirected,
};
