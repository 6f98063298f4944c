// Records where a row meets a difference between the sealed machine and the real one that refuses nothing aloud.

const dgram = require("node:dgram");
const fs = require("node:fs");
const Module = require("node:module");
const net = require("node:net");
const os = require("node:os");
const { dirname, join, resolve, sep } = require("node:path");

const { guard } = require("./around.cjs");

const WRITES = ["appendFile", "copyFile", "mkdir", "mkdtemp", "open", "rename", "rm", "symlink", "unlink", "writeFile"];

function noteDifferences(seal) {
  const { alone, reach, redirect, shared } = seal.settings;
  const note = (kind, target) => seal.denials.note(kind, target, { refused: true });

  if (reach === "loopback") {
    guard(os, "networkInterfaces", (_, call) => (note("network", "a list of addresses"), call()));
    guard(dgram.Socket.prototype, "addMembership", (_, call) => (note("network", "multicast"), call()));
  }
  if (reach === "none" && !alone) {
    guard(dgram.Socket.prototype, "bind", (_, call) => (note("network", "UDP"), call()));
  }
  if (redirect) {
    guard(fs, "openAsBlob", (_, call, [file, ...rest]) => call(seal.diskPath(file), ...rest));
    refuseSocketFiles(seal, dirname(shared));
    noteNewPackages(seal, note);
  } else {
    noteFailedWrites(note);
  }
}

/** An overlay cannot move a folder that existed before the trial, or change what has another user or group. */
function noteFailedWrites(note) {
  for (const method of WRITES) {
    const seen = (error, [, options]) => {
      // A recursive `mkdir` reports these errors as a missing folder.
      const isHidden = method === "mkdir" && options?.recursive && error?.code === "ENOENT";
      if (error?.code === "EXDEV" && method === "rename") note("write", `to move ${error.path}`);
      if (isHidden || error?.code === "EOVERFLOW" || error?.code === "EROFS") note("write", `to change ${error.path}`);
      return error;
    };
    guard(fs, `${method}Sync`, (_, call, args) => {
      try {
        return call();
      } catch (error) {
        throw seen(error, args);
      }
    });
    guard(fs, method, (_, call, args) => {
      const listener = args.at(-1);
      if (typeof listener !== "function") return call();
      return call(...args.slice(0, -1), (error, ...results) => listener(seen(error, args), ...results));
    });
    guard(fs.promises, method, (_, call, args) => call().catch((error) => Promise.reject(seen(error, args))));
  }
}

/** Node.js reads a `package.json` by itself, and so misses one that the trial has written. */
function noteNewPackages(seal, note) {
  guard(Module, "_resolveFilename", (_, call, [request, parent]) => {
    try {
      return call();
    } catch (error) {
      const manifest = join(resolve(parent?.path ?? ".", request), "package.json");
      if (seal.diskPath(manifest) !== manifest && fs.existsSync(manifest)) note("write", `to load the new ${manifest}`);
      throw error;
    }
  });
}

/** The system makes a socket's file itself, so that write cannot be redirected. A pipe of Windows has no file. */
function refuseSocketFiles(seal, scratch) {
  if (process.platform === "win32") return;
  guard(net.Server.prototype, "listen", (server, call, [first]) => {
    const path = typeof first === "string" && Number.isNaN(Number(first)) ? first : first?.path;
    if (!path || path.startsWith("\0") || resolve(path).startsWith(scratch + sep)) return call();
    const error = seal.denials.refuse("write", `to make the socket ${path}`, "EACCES");
    setImmediate(() => server.emit("error", error));
    return server;
  });
}

module.exports = { noteDifferences };
