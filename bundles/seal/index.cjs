// The guards of a trial boot. Node loads this before any of dsh, by `--require` in NODE_OPTIONS.
//
// DSHCONF_GUARDS names a JSON file with the settings:
//   shared    the folder that dshconf reads
//   reach     "none"; "loopback", if the trial has a loopback of its own; or "all"
//   usersPorts  with "loopback": the ports of the user's own servers, which lie outside it
//   redirect  the folders that `redirectWrites` takes, if the system keeps no writes back itself
//   alone     true if the system seals nothing, so that only what runs in Node.js can be held back
//   inNamespaces  true under the seal of that name
//   secrets   the stand-ins, as `Secrets` takes them
//   sealed    false if only the model is to be kept from plugins

const { readFileSync, writeFileSync } = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { join } = require("node:path");

const { Denials } = require("./denials.cjs");
const { noteDifferences } = require("./differences.cjs");
const { guardNetwork } = require("./network.cjs");
const { guardPrograms } = require("./programs.cjs");
const { Secrets } = require("./secrets.cjs");

const settings = JSON.parse(readFileSync(process.env.DSHCONF_GUARDS, "utf8"));
const seal = {
  settings,
  /** Where a file really is, if the trial has changed it. */
  diskPath: (file) => file,
  // The probe replaces these in dsh's own process.
  /** The mark of the row on whose behalf the running code acts. */
  actor: () => process.env.DSHCONF_STARTED_BY ?? null,
  /** The model call that the running code belongs to. Such code may reach nothing outside the process. */
  modelCall: () => undefined,
  isModel: (host, port) => false,
  /** The addresses of the MCP servers that are reached over HTTP. */
  serverUrls: () => [],
  /** Whose code is running: "dsh", "plugin", or "server" for an MCP client and what it has started. */
  role: () => process.env.DSHCONF_ROLE ?? "dsh",
};

try {
  seal.denials = new Denials(seal);
  seal.secrets = new Secrets(settings.secrets, seal.denials);
  guardNetwork(seal);
  guardPrograms(seal);
  if (settings.redirect) {
    const deny = (what) => seal.denials.refuse("write", what, "EACCES");
    seal.diskPath = require("./redirect/index.cjs").redirectWrites({ ...settings.redirect, deny }).diskPath;
  }
  if (settings.sealed) noteDifferences(seal);
  syncBuiltinESMExports();
  globalThis[Symbol.for("dshconf.seal")] = seal;
} catch (error) {
  // dshconf then gives no verdict on the profile.
  writeFileSync(join(settings.shared, "failure.json"), JSON.stringify(`a guard cannot be set up: ${error}`));
  throw error;
}
