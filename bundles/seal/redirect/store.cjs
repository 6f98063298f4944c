// The folder that holds the changes. Each real folder that was changed has a shadow in it:
//
//   HASH/entries/NAME   a new or copied entry, which takes the place of the real one
//   HASH/gone/NAME      a mark that hides the real entry
//   HASH/self           an empty folder with the mode and times that the real folder was given
//   log                 one line for each shadow and each hard link made here, so that one read tells what is new
"use strict";

const path = require("node:path");

const { fold, fs, isInside } = require("./system.cjs");

class Store {
  #log;
  #position = 0;
  #buffer = Buffer.alloc(1 << 17);
  #shadows = new Map();
  #realFolders = new Map();
  #ownLinks = new Set();

  constructor(folder, passThrough) {
    this.folder = fs.realpathSync.native(folder);
    this.scratchFolders = [this.folder, ...passThrough.map((each) => fs.realpathSync.native(each))];
    this.#log = fs.openSync(path.join(this.folder, "log"), "a+");
    /** The places that reads have found, by root. It is emptied whenever the log grows. */
    this.walked = new Map();
  }

  /** Reads what any process has added to the log. */
  refresh() {
    for (;;) {
      const size = fs.readSync(this.#log, this.#buffer, 0, this.#buffer.length, this.#position);
      if (size === 0) return;
      const end = this.#buffer.subarray(0, size).lastIndexOf("\n");
      if (end < 0) return;
      this.#position += end + 1;
      this.walked.clear();
      for (const line of this.#buffer.toString("utf8", 0, end).split("\n")) {
        const { real, hash, inode } = JSON.parse(line);
        if (inode) this.#ownLinks.add(inode);
        if (!real) continue;
        this.#shadows.set(fold(real), path.join(this.folder, hash));
        this.#realFolders.set(hash, real);
      }
    }
  }

  #record(event) {
    fs.writeSync(this.#log, `${JSON.stringify(event)}\n`);
    this.refresh();
  }

  get isEmpty() {
    return this.#shadows.size === 0;
  }

  /** Returns true if `file`, a path without links, may be changed where it is. */
  isScratch(file) {
    return this.scratchFolders.some((folder) => isInside(folder, file));
  }

  shadowOf(real) {
    return this.#shadows.get(fold(real));
  }

  makeShadow(real) {
    if (!this.shadowOf(real)) {
      const hash = require("node:crypto").createHash("sha256").update(fold(real)).digest("hex").slice(0, 16);
      fs.mkdirSync(path.join(this.folder, hash, "entries"), { recursive: true });
      fs.mkdirSync(path.join(this.folder, hash, "gone"), { recursive: true });
      this.#record({ real, hash });
    }
    return this.shadowOf(real);
  }

  /** Returns the path under which plugins know `file`. */
  visiblePath(file) {
    if (!isInside(this.folder, file)) return file;
    const [hash, , ...names] = path.relative(this.folder, file).split(path.sep);
    if (!this.#realFolders.has(hash)) return file;
    return path.join(this.#realFolders.get(hash), ...names);
  }

  temporaryPath() {
    return path.join(this.folder, `copy-${require("node:crypto").randomUUID()}`);
  }

  /** Returns a path in a folder that does not exist, at which native code fails in its own words. */
  missingPath() {
    return path.join(this.folder, "missing", "file");
  }

  /** Makes every process forget the folders that it has walked through. */
  recordMovedFolder() {
    this.#record({});
  }

  recordOwnLink(file) {
    this.#record({ inode: inodeOf(file) });
  }

  /** Returns true if all hard links to `file` were made in the trial. */
  isOwnLink(file) {
    return this.#ownLinks.has(inodeOf(file));
  }
}

function inodeOf(file) {
  const { dev, ino } = fs.lstatSync(file, { bigint: true });
  return `${dev}:${ino}`;
}

module.exports = { Store };
