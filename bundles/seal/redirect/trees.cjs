// From Node 22 on, `rmSync` and `cpSync` walk folders in native code. These versions use calls that are redirected.
"use strict";

const path = require("node:path");

const { replace, textOf } = require("./intercept.cjs");
const { fs, isInside, lstat } = require("./system.cjs");

function removeTree(file) {
  const stats = lstat(file);
  if (!stats) return;
  if (!stats.isDirectory()) return fs.unlinkSync(file);
  for (const name of fs.readdirSync(file)) removeTree(file + path.sep + name);
  fs.rmdirSync(file);
}

function refuse(code, message) {
  throw Object.assign(new Error(message), { code });
}

function checkCopy(source, target, dereference, recursive) {
  const stat = dereference ? fs.statSync : fs.lstatSync;
  const from = stat(source, { bigint: true });
  const to = stat(target, { bigint: true, throwIfNoEntry: false });
  if (to && to.ino === from.ino && to.dev === from.dev) {
    refuse("ERR_FS_CP_EINVAL", `src and dest cannot be the same ${target}`);
  }
  if (to && from.isDirectory() && !to.isDirectory()) {
    refuse("ERR_FS_CP_DIR_TO_NON_DIR", `Cannot overwrite non-directory ${target} with directory ${source}`);
  }
  if (to?.isDirectory() && !from.isDirectory()) {
    refuse("ERR_FS_CP_NON_DIR_TO_DIR", `Cannot overwrite directory ${target} with non-directory ${source}`);
  }
  if (from.isDirectory() && isInside(path.resolve(source), path.resolve(target))) {
    refuse("ERR_FS_CP_EINVAL", `Cannot copy ${source} to a subdirectory of self ${target}`);
  }
  if (from.isDirectory() && !recursive) {
    refuse("ERR_FS_EISDIR", `Recursive option not enabled, cannot copy a directory: ${source}`);
  }
  if (from.isSocket()) refuse("ERR_FS_CP_SOCKET", `Cannot copy a socket file: ${target}`);
  if (from.isFIFO()) refuse("ERR_FS_CP_FIFO_PIPE", `Cannot copy a FIFO pipe: ${target}`);
  fs.mkdirSync(path.dirname(target), { recursive: true });
}

function overwrite(source, target, mode, preserveTimestamps) {
  const { atime, mtime } = fs.statSync(source);
  fs.unlinkSync(target);
  fs.copyFileSync(source, target, mode);
  if (preserveTimestamps) fs.utimesSync(target, atime, mtime);
}

function copyFolder(source, target, force, dereference, errorOnExist, verbatimSymlinks, preserveTimestamps) {
  const options = { force, dereference, errorOnExist, verbatimSymlinks, preserveTimestamps, recursive: true };
  const isNew = fs.mkdirSync(target, { recursive: true });
  for (const name of fs.readdirSync(source)) fs.cpSync(path.join(source, name), path.join(target, name), options);
  if (isNew) fs.chmodSync(target, fs.statSync(source).mode);
}

function redirectTrees() {
  const withTexts =
    (action) =>
    (source, target, ...rest) =>
      action(textOf(source), textOf(target), ...rest);
  replace("rmSync", (file) => removeTree(textOf(file)));
  replace("cpSyncCheckPaths", withTexts(checkCopy));
  replace("cpSyncOverrideFile", withTexts(overwrite));
  replace("cpSyncCopyDir", withTexts(copyFolder));
}

module.exports = { redirectTrees };
