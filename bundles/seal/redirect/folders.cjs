// Lets the calls that do not pass through the binding of `node:fs` see the changes: opendir, watch and chdir.
"use strict";

const liveFs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { callbackify } = require("node:util");

const { textOf } = require("./intercept.cjs");
const { diskPath, onDisk } = require("./reads.cjs");
const { fold, fs, isSystemError, systemError, unredirected } = require("./system.cjs");
const { locate } = require("./view.cjs");

/** An `fs.Dir` over a listing of the view. */
class ListedFolder {
  #entries;

  constructor(folder, options) {
    const settings = typeof options === "string" ? { encoding: options } : options;
    try {
      this.#entries = fs.readdirSync(folder, { ...settings, withFileTypes: true });
    } catch (error) {
      throw isSystemError(error) ? systemError(error.code, "opendir", [error.path]) : error;
    }
    this.path = folder;
  }

  readSync() {
    if (!this.#entries) throw Object.assign(new Error("Directory handle was closed"), { code: "ERR_DIR_CLOSED" });
    return this.#entries.shift() ?? null;
  }

  closeSync() {
    this.readSync();
    this.#entries = undefined;
  }

  read(callback) {
    return later(() => this.readSync(), callback);
  }

  close(callback) {
    return later(() => this.closeSync(), callback);
  }

  async *entries() {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.#entries = undefined;
    }
  }

  [Symbol.asyncIterator]() {
    return this.entries();
  }

  [Symbol.dispose]() {
    this.#entries = undefined;
  }

  async [Symbol.asyncDispose]() {
    this.#entries = undefined;
  }
}

/** Gives the outcome of `action` to `callback`, or as a promise if there is none. */
function later(action, callback) {
  const run = async () => action();
  return callback ? callbackify(run)(callback) : run();
}

function redirectOpendir(store) {
  const hasChanges = () => {
    store.refresh();
    return !store.isEmpty;
  };
  const open = (folder, options) => new ListedFolder(folder instanceof URL ? fileURLToPath(folder) : folder, options);
  const { opendir } = liveFs.promises;
  liveFs.opendirSync = (...args) => (hasChanges() ? open(...args) : fs.opendirSync(...args));
  liveFs.promises.opendir = async (...args) => (hasChanges() ? open(...args) : opendir(...args));
  liveFs.opendir = (...args) => {
    if (!hasChanges()) return fs.opendir(...args);
    return later(() => open(...args.slice(0, -1)), args.at(-1));
  };
}

/** A watcher of a real file or folder also watches the shadow in which its changes land. */
function redirectWatch(store) {
  const { FSEvent } = process.binding("fs_event_wrap");
  const { start, close } = FSEvent.prototype;
  const companions = new WeakMap();

  const watchShadow = (watcher, place, recursive, encoding) => {
    const isFolder = place.stats.isDirectory();
    const shadow = store.makeShadow(isFolder ? place.file : place.parent.file);
    return ["entries", "gone"].map((part) => {
      const companion = new FSEvent();
      companion.onchange = (status, event, name) => {
        if (isFolder || fold(String(name)) === fold(place.name)) watcher.onchange(status, event, name);
      };
      start.call(companion, onDisk(path.join(shadow, part)), false, recursive, encoding);
      return companion;
    });
  };

  FSEvent.prototype.start = function (file, persistent, recursive, encoding, ...rest) {
    return unredirected(() => {
      store.refresh();
      let place;
      try {
        place = locate(store, textOf(file), true);
      } catch (error) {
        return error.errno;
      }
      const status = start.call(this, onDisk(place.file), persistent, recursive, encoding, ...rest);
      if (status === 0 && !store.isScratch(place.file))
        companions.set(this, watchShadow(this, place, recursive, encoding));
      return status;
    });
  };
  FSEvent.prototype.close = function (...args) {
    for (const companion of companions.get(this) ?? []) close.call(companion);
    companions.delete(this);
    return close.apply(this, args);
  };
}

function redirectWorkingFolder(store) {
  const { chdir, cwd } = process;
  process.cwd = () => store.visiblePath(cwd.call(process));
  process.chdir = (folder) => {
    if (typeof folder !== "string") return chdir.call(process, folder);
    try {
      return chdir.call(process, diskPath(store, folder));
    } catch (error) {
      throw isSystemError(error) ? systemError(error.code, "chdir", [process.cwd(), folder]) : error;
    }
  };
}

function redirectFolders(store) {
  redirectOpendir(store);
  redirectWatch(store);
  redirectWorkingFolder(store);
}

module.exports = { redirectFolders };
