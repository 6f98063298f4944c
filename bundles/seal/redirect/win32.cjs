// On Windows dsh publishes files and sets their permissions through the addon koffi, which calls the system directly.
"use strict";

const { diskPath, onDisk } = require("./reads.cjs");
const { isSystemError, unredirected } = require("./system.cjs");
const { pathToAlter, placeToChange } = require("./writes.cjs");

/** For each function of Windows, what becomes of its first arguments, which are paths. */
function pathArguments(copies) {
  const read = (file) => diskPath(copies.store, file);
  const altered = (file) => pathToAlter(copies, file, true);
  const moved = (file) => {
    const place = placeToChange(copies, file, false);
    return place.stats ? copies.movable(place) : copies.create(place);
  };
  return {
    GetFileSecurityW: [read],
    GetNamedSecurityInfoW: [read],
    SetFileSecurityW: [altered],
    SetNamedSecurityInfoW: [altered],
    MoveFileExW: [moved, moved],
    ReplaceFileW: [altered, moved, moved],
  };
}

function redirectFunction(copies, original, translations) {
  const translate = (argument, index) => {
    if (!translations[index] || typeof argument !== "string") return argument;
    try {
      return onDisk(unredirected(() => translations[index](argument)));
    } catch (error) {
      if (!isSystemError(error)) throw error;
      return copies.store.missingPath();
    }
  };
  return (...args) => original(...args.map(translate));
}

/** Redirects the file functions of each library that `koffi`, the addon's exports, loads. */
function redirectKoffi(copies, koffi) {
  const table = pathArguments(copies);
  const { load } = koffi;
  koffi.load = (...args) => {
    const library = load(...args);
    const { func } = library;
    const value = (...declaration) => {
      const original = func.apply(library, declaration);
      const translations = table[original.info.name];
      return translations ? redirectFunction(copies, original, translations) : original;
    };
    return Object.defineProperty(library, "func", { value });
  };
}

module.exports = { redirectKoffi };
