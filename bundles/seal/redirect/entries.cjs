// Redirects the calls that add, remove or move the entries of a folder.
"use strict";

const path = require("node:path");

const { Done, encode, intercept, textOf } = require("./intercept.cjs");
const { changedPlace, onDisk } = require("./reads.cjs");
const { WINDOWS, fail, fs, isInside } = require("./system.cjs");
const { demandsFolder, list, locate } = require("./view.cjs");
const { placeToChange } = require("./writes.cjs");

function existingPlace(copies, file) {
  const place = placeToChange(copies, file, false);
  if (!place.stats) fail("ENOENT");
  if (demandsFolder(textOf(file)) && !place.stats.isDirectory()) fail("ENOTDIR");
  return place;
}

function pathToCreate(copies, file) {
  const place = placeToChange(copies, file, false);
  if (place.stats) fail("EEXIST");
  return onDisk(copies.create(place));
}

/** Makes `folder` and the folders above it. Returns the first that was made. */
function makeFolders(copies, folder, mode) {
  try {
    fs.mkdirSync(pathToCreate(copies, folder), mode);
    return folder;
  } catch (error) {
    if (error.code === "EEXIST") {
      if (fs.statSync(changedPlace(copies.store, folder)?.file ?? folder).isDirectory()) return undefined;
      throw error;
    }
    if (error.code !== "ENOENT" || path.dirname(folder) === folder) throw error;
  }
  let first;
  try {
    first = makeFolders(copies, path.dirname(folder), mode);
  } catch (error) {
    if (error.code === "EEXIST") fail("ENOTDIR");
    throw error;
  }
  // The folder may be there by now: another process made it, or its path ends in "..".
  const place = placeToChange(copies, folder, false);
  if (!place.stats) fs.mkdirSync(copies.create(place), { mode, recursive: true });
  return first ?? folder;
}

function mkdir(copies, file, mode, recursive) {
  if (!recursive) return [pathToCreate(copies, file)];
  // dsh's executable asks a thousand times for folders that are there, which takes only a read.
  copies.store.refresh();
  if (locate(copies.store, textOf(file), true, copies.store.walked).stats?.isDirectory()) return new Done(undefined);
  const first = makeFolders(copies, textOf(file), mode);
  return new Done(first && onDisk(first));
}

function mkdtemp(copies, prefix, encoding) {
  // Early versions of Node 20 add the template's end themselves.
  const start = textOf(prefix).replace(/XXXXXX$/, "");
  const folder = start + require("node:crypto").randomBytes(3).toString("hex");
  fs.mkdirSync(pathToCreate(copies, folder), 0o700);
  return new Done(encode(folder, encoding));
}

function remove(copies, place) {
  if (!copies.isReal(place)) return [onDisk(place.file)];
  copies.hide(place);
  return new Done(undefined);
}

function unlink(copies, file) {
  const place = existingPlace(copies, file);
  copies.checkParent(place);
  if (place.stats.isDirectory()) fail(process.platform === "linux" ? "EISDIR" : "EPERM");
  return remove(copies, place);
}

function rmdir(copies, file) {
  const place = existingPlace(copies, file);
  copies.checkParent(place);
  if (WINDOWS && place.stats.isSymbolicLink()) return remove(copies, place);
  if (!place.stats.isDirectory()) fail(WINDOWS ? "ENOENT" : "ENOTDIR");
  if (list(copies.store, place).length > 0) fail("ENOTEMPTY");
  if (copies.isReal(place)) return remove(copies, place);
  fs.rmdirSync(place.file);
  copies.store.recordMovedFolder();
  return new Done(undefined);
}

/** Throws if `source` cannot take the place of `target`, so that no folder is copied in vain. */
function checkReplaceable({ store }, source, target) {
  const [from, to] = [source, target].map((place) => store.visiblePath(place.file));
  if (WINDOWS && target.stats?.isDirectory()) fail("EPERM");
  if (isInside(from, to)) fail("EINVAL");
  if (!target.stats?.isDirectory()) return;
  if (isInside(to, from)) fail("ENOTEMPTY");
  if (!source.stats.isDirectory()) fail("EISDIR");
  if (list(store, target).length > 0) fail("ENOTEMPTY");
}

/** Returns the device of the real folder that would hold `place`, or nothing for the trial's own folders. */
function deviceOf(copies, place) {
  let folder = place.parent ?? place;
  while (folder.isChanged) folder = folder.parent;
  return copies.isReal(folder) ? folder.stats.dev : undefined;
}

function checkSameDevice(copies, source, target) {
  const [from, to] = [source, target].map((place) => deviceOf(copies, place));
  if (from && to && from !== to) fail("EXDEV");
}

function rename(copies, from, to) {
  const origin = placeToChange(copies, from, false);
  const target = placeToChange(copies, to, false);
  checkSameDevice(copies, origin, target);
  const source = existingPlace(copies, from);
  if (demandsFolder(textOf(to)) && !source.stats.isDirectory()) fail("ENOTDIR");
  const isSame = isInside(source.file, target.file) && isInside(target.file, source.file);
  if (isSame && source.name === target.name) return new Done(undefined);
  if (!isSame) checkReplaceable(copies, source, target);
  copies.checkParent(source);
  copies.checkParent(target);
  if (target.stats && !isSame) copies.movable(target);
  const slot = isSame ? path.join(path.dirname(copies.slot(target)), target.name) : copies.slot(target);
  fs.renameSync(copies.movable(source), slot);
  if (source.stats.isDirectory()) copies.store.recordMovedFolder();
  return new Done(undefined);
}

function link(copies, from, to) {
  // Only macOS links to the file behind a symbolic link.
  const source = placeToChange(copies, from, process.platform === "darwin");
  if (!source.stats) fail("ENOENT");
  if (demandsFolder(textOf(from)) && !source.stats.isDirectory()) fail("ENOTDIR");
  const target = placeToChange(copies, to, false);
  if (target.stats) fail(WINDOWS && source.stats.isDirectory() ? "EPERM" : "EEXIST");
  checkSameDevice(copies, source, target);
  if (source.stats.isDirectory()) fail("EPERM");
  const file = copies.changeable(source);
  copies.store.recordOwnLink(file);
  return [onDisk(file), onDisk(copies.create(target))];
}

function redirectEntries(copies) {
  intercept("mkdir", (...args) => mkdir(copies, ...args));
  intercept("mkdtemp", (...args) => mkdtemp(copies, ...args));
  intercept("unlink", (file) => unlink(copies, file));
  intercept("rmdir", (file) => rmdir(copies, file));
  intercept("rename", (from, to) => rename(copies, from, to), { paths: 2 });
  intercept("link", (from, to) => link(copies, from, to), { paths: 2 });
  intercept("symlink", (target, file) => [target, pathToCreate(copies, file)], { paths: 2 });
}

module.exports = { redirectEntries };
