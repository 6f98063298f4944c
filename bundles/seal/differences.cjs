// Records where a row meets a difference between the sealed machine and the real one that refuses nothing aloud.

const dgram = require("node:dgram");
const fs = require("node:fs");
const Module = require("node:module");
const net = require("node:net");
const os = require("node:os");
const { dirname, join, resolve, sep } = require("node:path");

const { guard } = require("./around.cjs");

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
    noteFolderMoves(note);
  }
}

/** An overlay cannot move a folder that existed before the trial. */
function noteFolderMoves(note) {
  const seen = (error) => {
    if (error?.code === "EXDEV") note("write", `to move ${error.path}`);
    return error;
  };
  guard(fs, "renameSync", (_, call) => {
    try {
      return call();
    } catch (error) {
      throw seen(error);
    }
  });
  guard(fs, "rename", (_, call, [from, to, listener]) => call(from, to, (error) => listener(seen(error))));
  guard(fs.promises, "rename", (_, call) => call().catch((error) => Promise.reject(seen(error))));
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
