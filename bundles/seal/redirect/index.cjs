// A copy-on-write view of the file system, for systems that have no overlay.
"use strict";

const { syncBuiltinESMExports } = require("node:module");

const { Copies } = require("./copies.cjs");
const { redirectEntries } = require("./entries.cjs");
const { redirectFolders } = require("./folders.cjs");
const { denyUnknownCalls, intercept } = require("./intercept.cjs");
const { diskPath, redirectReads } = require("./reads.cjs");
const { redirectRuntimeFiles } = require("./runtime.cjs");
const { redirectSqlite } = require("./sqlite.cjs");
const { Store } = require("./store.cjs");
const { fs } = require("./system.cjs");
const { redirectTrees } = require("./trees.cjs");
const { redirectChanges } = require("./writes.cjs");

/** Throws unless `node:fs` really calls the binding that is patched. */
function checkInterception(folder) {
  let isSeen = false;
  const restore = intercept("access", () => void (isSeen = true));
  fs.accessSync(folder);
  restore();
  if (!isSeen) throw new Error("This version of Node does not let its file system calls be redirected.");
}

/**
 * Makes every write of this thread land in `folder`, and every read see it. Threads and processes with the same
 * `folder` share one view. The folders in `passThrough`, which must be on the volume of `folder`, are written directly.
 * `deny(what)` returns the error for a write that cannot be redirected.
 *
 * Returns `diskPath(file)`, the path at which code that does without `node:fs` can read or run `file`.
 */
function redirectWrites({ folder, passThrough, deny }) {
  checkInterception(folder);
  const store = new Store(folder, passThrough);
  const copies = new Copies(store, deny);
  store.refresh();
  redirectReads(store, deny);
  redirectChanges(copies);
  redirectEntries(copies);
  redirectTrees();
  denyUnknownCalls(deny);
  redirectFolders(store);
  redirectSqlite(copies);
  redirectRuntimeFiles(copies);
  syncBuiltinESMExports();
  return { diskPath: (file) => diskPath(store, file) };
}

module.exports = { redirectWrites };
