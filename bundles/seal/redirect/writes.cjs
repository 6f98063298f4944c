// Redirects the calls that change a file's contents or attributes.
"use strict";

const { Done, binding, intercept, textOf } = require("./intercept.cjs");
const { isWindowsDevice, onDisk, readFrom } = require("./reads.cjs");
const { WINDOWS, fail, fs } = require("./system.cjs");
const { absolutePath, demandsFolder, locate } = require("./view.cjs");

const { COPYFILE_EXCL, O_CREAT, O_EXCL, O_NOFOLLOW = 0, O_RDWR, O_TRUNC, O_WRONLY, W_OK } = fs.constants;
// Windows deletes a file that was opened with this flag when it is closed.
const O_TEMPORARY = WINDOWS ? 0x40 : 0;
const CHANGES_FILE = O_WRONLY | O_RDWR | O_TRUNC | O_TEMPORARY;
// A name such as "file:part", which Windows stores inside "file".
const DATA_STREAM = /^[^:]+:[^:]*(:\$\w+)?$/;
const STANDARD_STREAM = /^\/dev\/std(in|out|err)$|^\/(dev|proc\/self)\/fd\/[012]$/;
const HARMLESS_DEVICE = /^\/dev\/(null|zero|full|u?random|tty|ptmx)$/;
const HARMLESS_WINDOWS_DEVICE = /^[\\/]{2}[.?][\\/](nul|con|conin\$|conout\$)[\\/]?$/i;

/** Returns the place of a file that is about to change. */
function placeToChange({ store, deny }, file, follow) {
  const text = textOf(file);
  const isExact = typeof file === "string" || Buffer.from(text).equals(file);
  if (!isExact || isWindowsDevice(text)) throw deny(`a write to ${text}`);
  store.refresh();
  const place = locate(store, text, follow);
  if (place.obstacle) fail(place.obstacle);
  if (WINDOWS && DATA_STREAM.test(place.name)) throw deny(`a write to ${text}`);
  return place;
}

/** Returns the path to open in place of `file`, with flags that write or create. */
function pathToWrite(copies, file, flags) {
  const text = textOf(file);
  if ((WINDOWS ? HARMLESS_WINDOWS_DEVICE : STANDARD_STREAM).test(text)) return text;
  if (WINDOWS && /(^|[\\/])nul$/i.test(text)) return "\\\\.\\nul";
  const isExclusive = flags & O_CREAT && flags & O_EXCL;
  const place = placeToChange(copies, file, !isExclusive && !(flags & O_NOFOLLOW));
  if (demandsFolder(text) && flags & O_CREAT) fail("EISDIR");
  if (!place.stats) {
    if (!(flags & O_CREAT)) fail("ENOENT");
    return onDisk(copies.create(place));
  }
  if (isExclusive) fail("EEXIST");
  if (place.stats.isSymbolicLink()) fail("ELOOP");
  if (place.stats.isDirectory()) return onDisk(WINDOWS ? copies.changeable(place) : place.file);
  if (demandsFolder(text)) fail("ENOTDIR");
  if (place.isNameless || HARMLESS_DEVICE.test(place.file)) return place.file;
  if (flags & CHANGES_FILE) fs.accessSync(place.file, W_OK);
  return onDisk(copies.changeable(place));
}

/** Returns the path whose mode, owner or times to change in place of those of `file`. */
function pathToAlter(copies, file, follow) {
  const needsFolder = demandsFolder(textOf(file));
  const place = placeToChange(copies, file, follow || needsFolder);
  if (!place.stats) fail("ENOENT");
  if (needsFolder && !place.stats.isDirectory()) fail("ENOTDIR");
  if (!WINDOWS && ![0, place.stats.uid].includes(process.geteuid())) fail("EPERM");
  return onDisk(copies.changeable(place));
}

function writes(flags) {
  return Boolean(flags & (CHANGES_FILE | O_CREAT));
}

function redirectOpening(copies) {
  const open = (file, flags) => {
    if (typeof file === "number") return undefined;
    if (writes(flags)) return [pathToWrite(copies, file, flags)];
    return readFrom(copies.store, file, !(flags & O_NOFOLLOW));
  };
  /** What each descriptor was opened for. One that was opened for reading may belong to a real file. */
  const descriptors = new Map();
  const onValue = (opened, [file, flags]) => {
    descriptors.set(opened?.fd ?? opened, { file: absolutePath(textOf(file)), isCopy: writes(flags) });
  };
  intercept("open", open, { onValue });
  intercept("openFileHandle", open, { syscall: "open", onValue });
  // Early versions of Node 20 have neither.
  if (binding.readFileUtf8) intercept("readFileUtf8", open, { syscall: "open" });
  if (binding.writeFileUtf8) intercept("writeFileUtf8", (file, _, flags) => open(file, flags), { syscall: "open" });
  return descriptors;
}

function redirectByDescriptor(copies, descriptors) {
  const byPath = { fchmod: fs.chmodSync, fchown: fs.chownSync, futimes: fs.utimesSync };
  for (const [name, change] of Object.entries(byPath)) {
    const prepare = (descriptor, ...rest) => {
      const stats = fs.fstatSync(descriptor);
      const opened = descriptors.get(descriptor);
      if (!opened) throw copies.deny(`a change to the file with descriptor ${descriptor}`);
      if (opened.isCopy && stats.isFile()) return undefined;
      change(pathToAlter(copies, opened.file, true), ...rest.slice(0, change.length - 1));
      return new Done(undefined);
    };
    intercept(name, prepare, { syscall: name.replace("utimes", "utime"), paths: 0 });
  }
}

function redirectChanges(copies) {
  redirectByDescriptor(copies, redirectOpening(copies));
  for (const name of ["chmod", "chown", "utimes", "lchown", "lutimes"]) {
    const follow = !name.startsWith("l");
    intercept(name, (file) => [pathToAlter(copies, file, follow)], { syscall: name.replace("utimes", "utime") });
  }

  const copyFile = (source, destination, mode) => {
    fs.statSync(readFrom(copies.store, source)?.[0] ?? source);
    const flags = O_WRONLY | O_CREAT | (mode & COPYFILE_EXCL ? O_EXCL : 0);
    const target = pathToWrite(copies, destination, flags);
    // The source is looked up again, since it may be the file that was just copied.
    return [readFrom(copies.store, source)?.[0] ?? source, target];
  };
  intercept("copyFile", copyFile, { syscall: "copyfile", paths: 2 });
}

module.exports = { pathToAlter, pathToWrite, placeToChange, redirectChanges };
