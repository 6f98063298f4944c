// Redirects the files that Node itself reads or writes in native code when a plugin asks it to.
"use strict";

const Module = require("node:module");
const path = require("node:path");
const v8 = require("node:v8");

const { binding } = require("./intercept.cjs");
const { diskPath, onDisk } = require("./reads.cjs");
const { WINDOWS, fs, quietly, unredirected } = require("./system.cjs");
const { redirectKoffi } = require("./win32.cjs");
const { pathToWrite } = require("./writes.cjs");

function redirectRuntimeFiles(copies) {
  const { store } = copies;
  const writable = (file) =>
    unredirected(() => pathToWrite(copies, file, fs.constants.O_WRONLY | fs.constants.O_CREAT));

  // dsh's executable unpacks its native addons into the user's cache folder, and loads them from there.
  const { dlopen } = process;
  process.dlopen = (module, file, ...flags) => {
    dlopen.call(process, module, onDisk(diskPath(store, file)), ...flags);
    if (WINDOWS && path.basename(file) === "koffi.node") redirectKoffi(copies, module.exports);
  };

  // Node 20's `require` keeps its own reference to this call.
  if (binding.internalModuleReadJSON) {
    quietly(() => (Module._stat = (file) => binding.internalModuleStat(onDisk(file))));
  }

  const { writeHeapSnapshot } = v8;
  v8.writeHeapSnapshot = (file = `Heap.${Date.now()}.heapsnapshot`, options) => {
    writeHeapSnapshot(writable(file), options);
    return file;
  };

  process.report.writeReport = (file, error) => {
    if (typeof file !== "string") return process.report.writeReport(`report.${Date.now()}.json`, file ?? error);
    const report = JSON.stringify(process.report.getReport(error));
    fs.writeFileSync(path.resolve(process.report.directory, file), report);
    return file;
  };

  const { enableCompileCache } = Module;
  if (enableCompileCache) Module.enableCompileCache = () => enableCompileCache(path.join(store.folder, "compiled"));

  const { loadEnvFile } = process;
  if (loadEnvFile) {
    process.loadEnvFile = (file = ".env") => loadEnvFile(typeof file === "string" ? diskPath(store, file) : file);
  }
}

module.exports = { redirectRuntimeFiles };
