// Copy on write: gives a place a path in scratch, where the system's own call can change it.
"use strict";

const path = require("node:path");

const { WINDOWS, fail, fs, lstat } = require("./system.cjs");
const { attributesOf, childPlace, list } = require("./view.cjs");

function copyAttributes(stats, file) {
  if (process.geteuid?.() === 0) fs.lchownSync(file, stats.uid, stats.gid);
  fs.lutimesSync(file, stats.atimeMs / 1000, stats.mtimeMs / 1000);
  if (!stats.isSymbolicLink()) fs.chmodSync(file, stats.mode);
}

function copyLink(link, copy) {
  const target = fs.readlinkSync(link);
  if (!WINDOWS) return fs.symlinkSync(target, copy);
  // A junction needs no privilege. The view follows links itself, so the kind makes no difference.
  return fs.symlinkSync(target, copy, path.isAbsolute(target) ? "junction" : "file");
}

class Copies {
  constructor(store, deny) {
    this.store = store;
    this.deny = deny;
  }

  isReal(place) {
    return !this.store.isScratch(place.file);
  }

  /** Throws unless the user may add and remove entries in the real folder that holds `place`. */
  checkParent(place) {
    if (!place.parent) fail("EBUSY");
    if (!this.isReal(place.parent)) return;
    fs.accessSync(attributesOf(this.store, place.parent), fs.constants.W_OK | fs.constants.X_OK);
  }

  /** Returns the path in scratch that stands for the name of `place`. */
  slot(place) {
    if (!this.isReal(place)) return place.file;
    return path.join(this.store.makeShadow(place.parent.file), "entries", place.name);
  }

  /** Returns the path at which to create a place that is missing. */
  create(place) {
    this.checkParent(place);
    return this.slot(place);
  }

  hide(place) {
    fs.writeFileSync(path.join(this.store.makeShadow(place.parent.file), "gone", place.name), "");
    if (place.stats?.isDirectory()) this.store.recordMovedFolder();
  }

  /** Returns a path in scratch for a place that exists. A real one is copied, a folder with all that it holds. */
  movable(place) {
    if (!this.isReal(place)) return place.file;
    let slot = this.slot(place);
    if (place.stats.isDirectory()) {
      const stats = fs.statSync(attributesOf(this.store, place));
      for (const { name } of list(this.store, place)) this.movable(childPlace(this.store, place, name));
      fs.renameSync(path.join(this.store.makeShadow(place.file), "entries"), slot);
      copyAttributes(stats, slot);
    } else {
      const copy = this.#copy(place);
      // The copy keeps the case of the real name.
      if (place.stats.isFile()) slot = this.slot({ ...place, name: path.basename(fs.realpathSync.native(place.file)) });
      // Another process may have copied the file meanwhile, and changed it.
      if (!lstat(slot)) fs.renameSync(copy, slot);
    }
    this.hide(place);
    return slot;
  }

  /** Returns a path at which the contents or attributes of a place that exists can change, and no real file's do. */
  changeable(place) {
    if (place.stats.isDirectory()) return this.#folderAttributes(place);
    if (this.isReal(place)) return this.movable(place);
    if (place.stats.nlink > 1 && !this.store.isOwnLink(place.file)) {
      const copy = this.#copy(place);
      // Windows does not rename over a read-only file.
      if (WINDOWS) fs.unlinkSync(place.file);
      fs.renameSync(copy, place.file);
    }
    return place.file;
  }

  #folderAttributes(place) {
    if (!this.isReal(place)) return place.file;
    const self = path.join(this.store.makeShadow(place.file), "self");
    if (fs.mkdirSync(self, { recursive: true })) copyAttributes(place.stats, self);
    return self;
  }

  #copy(place) {
    const copy = this.store.temporaryPath();
    if (place.stats.isSymbolicLink()) copyLink(place.file, copy);
    else if (place.stats.isFile()) fs.copyFileSync(place.file, copy, fs.constants.COPYFILE_FICLONE);
    else throw this.deny(`a write to ${place.file}`);
    copyAttributes(place.stats, copy);
    return copy;
  }
}

module.exports = { Copies };
