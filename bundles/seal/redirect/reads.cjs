// Lets reads see the changes.
"use strict";

const path = require("node:path");

const { Done, binding, encode, intercept, textOf } = require("./intercept.cjs");
const { WINDOWS, fail, fs, isSystemError, unredirected } = require("./system.cjs");
const { attributesOf, demandsFolder, list, locate } = require("./view.cjs");

// A device, a named pipe or a volume, as opposed to a drive or a share.
const WINDOWS_DEVICE = /^[\\/]{2}[.?][\\/](?![a-z]:[\\/]|UNC[\\/])/i;
const PACKAGE_FOLDER = /[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+[\\/]?$/;
const DIRENT_TYPES = {
  isFile: fs.constants.UV_DIRENT_FILE,
  isDirectory: fs.constants.UV_DIRENT_DIR,
  isSymbolicLink: fs.constants.UV_DIRENT_LINK,
  isFIFO: fs.constants.UV_DIRENT_FIFO,
  isSocket: fs.constants.UV_DIRENT_SOCKET,
  isCharacterDevice: fs.constants.UV_DIRENT_CHAR,
  isBlockDevice: fs.constants.UV_DIRENT_BLOCK,
};

function isWindowsDevice(text) {
  return WINDOWS && WINDOWS_DEVICE.test(text);
}

/** Returns the place of `file` if a change bears on it, and otherwise nothing. */
function changedPlace(store, file, follow = true) {
  store.refresh();
  if (store.isEmpty || typeof file === "number") return undefined;
  const text = textOf(file);
  if (isWindowsDevice(text)) return undefined;
  const place = locate(store, text, follow || demandsFolder(text), store.walked);
  if (!place.isChanged && !store.shadowOf(place.file)) return undefined;
  if (demandsFolder(text) && place.stats && !place.stats.isDirectory()) fail("ENOTDIR");
  return place;
}

/** Returns the arguments that make a call read `file` where it lies on disk. */
function readFrom(store, file, follow) {
  const place = changedPlace(store, file, follow);
  return place && [onDisk(place.file)];
}

/** Returns the path at which code that does not use `node:fs` can read `file`. */
function diskPath(store, file) {
  try {
    return unredirected(() => changedPlace(store, file))?.file ?? file;
  } catch (error) {
    if (isSystemError(error)) return file;
    throw error;
  }
}

/** Returns a path as the binding takes it. Node 20 expects the prefix for long paths to be there already. */
function onDisk(file) {
  return path.toNamespacedPath(file);
}

function direntType(entry) {
  const test = Object.keys(DIRENT_TYPES).find((name) => entry[name]());
  return DIRENT_TYPES[test] ?? fs.constants.UV_DIRENT_UNKNOWN;
}

function redirectReads(store, deny) {
  const attributes = (follow) => (file) => {
    const place = changedPlace(store, file, follow);
    return place && [onDisk(attributesOf(store, place))];
  };
  const unlessOptional = (error, [, , , throwIfNoEntry]) => {
    if (throwIfNoEntry === false && ["ENOENT", "ENOTDIR"].includes(error.code)) return new Done(undefined);
  };
  intercept("stat", attributes(true), { onFailure: unlessOptional });
  intercept("lstat", attributes(false), {
    onFailure: (error, args) => error.code === "ENOENT" && unlessOptional(error, args),
  });
  intercept("access", attributes(true));
  intercept("statfs", (file) => readFrom(store, file));
  intercept("readlink", (file) => readFrom(store, file, false));
  intercept("existsSync", (file) => readFrom(store, file), { onFailure: () => new Done(false) });

  intercept("realpath", (file, encoding) => {
    const place = changedPlace(store, file);
    return place && new Done(encode(store.visiblePath(fs.realpathSync.native(place.file)), encoding));
  });

  const readdir = (file, encoding, withTypes) => {
    const place = changedPlace(store, file);
    if (!place) return undefined;
    const entries = list(store, place);
    const names = entries.map((entry) => encode(entry.name, encoding));
    return new Done(withTypes ? [names, entries.map(direntType)] : names);
  };
  intercept("readdir", readdir, { syscall: "scandir" });

  // Some versions of Node 22 pass a receiver before the path.
  const moduleStat = (...args) => {
    const file = args.at(-1);
    const place = changedPlace(store, file);
    // Node reads package.json in native code, which misses a new one. The import goes on, but may fail for that reason.
    if (place?.isChanged && PACKAGE_FOLDER.test(file) && fs.existsSync(path.join(place.file, "package.json"))) {
      deny(`a look at the newly written package ${file}`);
    }
    return place && [...args.slice(0, -1), onDisk(place.file)];
  };
  intercept("internalModuleStat", moduleStat, { onFailure: (error) => new Done(error.errno) });
  if (binding.internalModuleReadJSON) {
    intercept("internalModuleReadJSON", (file) => readFrom(store, file), { onFailure: () => new Done([]) });
  }
}

module.exports = { changedPlace, diskPath, isWindowsDevice, onDisk, readFrom, redirectReads };
