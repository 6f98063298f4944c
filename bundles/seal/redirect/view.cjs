// Finds files in the view: the real folders, with the store's changes on top.
//
// A "place" is where a path leads: { file, stats, parent, name, isChanged }. `file` is the path on disk, without
// links. `stats` is undefined if nothing is there. `isChanged` says that the system alone would not find `file`.
"use strict";

const path = require("node:path");

const { WINDOWS, fail, fold, fs, lstat, plainWindowsPath } = require("./system.cjs");

const MOST_LINKS = 40;
// What a link in /proc gives for something that has no path, such as "pipe:[7]".
const NAMELESS = /^\w+:\[.*\]$/;

/** Returns the one spelling of a real folder, whatever case, short name or substituted drive led to it. */
function spelling(folder) {
  if (process.platform === "linux") return folder;
  try {
    return fs.realpathSync.native(folder);
  } catch (error) {
    // Some Windows drivers, such as those of RAM disks, cannot tell.
    if (!WINDOWS) throw error;
    return folder;
  }
}

function rootPlace(root) {
  return { file: spelling(root), stats: fs.statSync(root), isChanged: false };
}

function childPlace(store, parent, name) {
  const place = { parent, name, file: path.join(parent.file, name), isChanged: parent.isChanged };
  const shadow = store.shadowOf(parent.file);
  if (shadow) {
    const file = path.join(shadow, "entries", name);
    const stats = lstat(file);
    if (stats || lstat(path.join(shadow, "gone", name))) return { ...place, file, stats, isChanged: true };
  }
  place.stats = lstat(place.file);
  if (place.stats?.isDirectory()) place.file = spelling(place.file);
  return place;
}

function namesIn(text) {
  return text.split(path.sep).filter(Boolean);
}

/** Returns the root and the names of an absolute path. Windows drops ".." before it looks at links; others do not. */
function split(absolute) {
  const text = WINDOWS ? plainWindowsPath(absolute) : absolute;
  const { root } = path.parse(text);
  return [root, namesIn(text.slice(root.length))];
}

function absolutePath(file) {
  if (WINDOWS) return plainWindowsPath(file);
  return path.isAbsolute(file) ? file : `${process.cwd()}/${file}`;
}

function demandsFolder(file) {
  return !WINDOWS && file.endsWith("/");
}

/** Returns a child's place, and keeps it if it can change only in a way that the log tells of. */
function rememberedChild(store, parent, name) {
  parent.children ??= new Map();
  if (parent.children.has(name)) return parent.children.get(name);
  const place = childPlace(store, parent, name);
  const isStable = !store.shadowOf(parent.file) && !store.isScratch(parent.file);
  if (isStable || place.stats?.isDirectory()) parent.children.set(name, place);
  return place;
}

/**
 * Returns the place of `file`, with an error code as its `obstacle` if a folder on the way is missing.
 * `follow` follows a link at the end. `roots` keeps the places found for the next call; a write passes none.
 */
function locate(store, file, follow, roots = new Map()) {
  if (file === "") fail("ENOENT");
  const start = (root) => {
    if (!roots.has(root)) roots.set(root, rootPlace(root));
    return roots.get(root);
  };
  let [root, names] = split(absolutePath(file));
  let place = start(root);
  let isChanged = false;
  let links = 0;
  while (names.length > 0) {
    if (!place.stats?.isDirectory()) {
      const obstacle = place.stats && !WINDOWS ? "ENOTDIR" : "ENOENT";
      return { file: `${place.file}${path.sep}below`, isChanged, obstacle };
    }
    const name = names.shift();
    if (name === "..") place = place.parent ?? place;
    if (name === "." || name === "..") continue;
    const parent = place;
    place = rememberedChild(store, parent, name);
    isChanged ||= place.isChanged;
    if (!place.stats?.isSymbolicLink() || (names.length === 0 && !follow)) continue;

    links += 1;
    if (links > MOST_LINKS) fail("ELOOP");
    let target = fs.readlinkSync(place.file);
    if (isNameless(place, target)) return { ...place, stats: fs.statSync(place.file), isNameless: true };
    if (!path.isAbsolute(target)) target = store.visiblePath(parent.file) + path.sep + target;
    const rest = names;
    [root, names] = split(target);
    names.push(...rest);
    place = start(root);
  }
  return isChanged === place.isChanged ? place : { ...place, isChanged };
}

function isNameless(link, target) {
  return link.file.startsWith("/proc/") && NAMELESS.test(target);
}

/** Returns the path that has the mode, owner and times of a place. */
function attributesOf(store, place) {
  const shadow = store.shadowOf(place.file);
  if (shadow && lstat(path.join(shadow, "self"))) return path.join(shadow, "self");
  return place.file;
}

/** Returns the entries of a folder as Dirent objects, in the order of their names. */
function list(store, place) {
  const real = fs.readdirSync(place.file, { withFileTypes: true });
  const shadow = store.shadowOf(place.file);
  if (!shadow) return real;
  const changed = fs.readdirSync(path.join(shadow, "entries"), { withFileTypes: true });
  const hidden = new Set(fs.readdirSync(path.join(shadow, "gone")).map(fold));
  for (const entry of changed) hidden.add(fold(entry.name));
  const entries = [...real.filter((entry) => !hidden.has(fold(entry.name))), ...changed];
  const key = (entry) => Buffer.from(WINDOWS ? entry.name.toUpperCase() : entry.name);
  return entries.sort((one, other) => Buffer.compare(key(one), key(other)));
}

module.exports = { absolutePath, attributesOf, childPlace, demandsFolder, list, locate };
