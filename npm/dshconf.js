#!/usr/bin/env node
// Starts the Python of this system's package as if the user had: same streams, same environment, each signal once,
// same exit status.
"use strict";

const fs = require("fs");
const path = require("path");

const WINDOWS = process.platform === "win32";
const SYSTEM = `${process.platform}-${process.arch}`;
const GLIBC_LOADERS = { "linux-x64": "/lib64/ld-linux-x86-64.so.2", "linux-arm64": "/lib/ld-linux-aarch64.so.1" };
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGABRT"];
const SAME_SIGNAL_MILLISECONDS = 100; // the witness may be seen to die before our own signal arrives

/** Say why dshconf cannot start. Python's translations are out of reach here. */
function fail(english, chinese) {
  const { DSHCONF_LANG, LANGUAGE, LC_ALL, LC_MESSAGES, LANG } = process.env;
  const { locale } = Intl.DateTimeFormat().resolvedOptions();
  const language = DSHCONF_LANG || LANGUAGE || LC_ALL || LC_MESSAGES || LANG || locale;
  console.error(`dshconf: ${/^zh/i.test(language) ? chinese : english}`);
  process.exit(2);
}

function failToStart(python, error) {
  fail(
    `${python} cannot be started (${error.code}). Install dshconf again, in a folder from which programs may run.`,
    `无法启动 ${python}（${error.code}）。请将 dshconf 重新安装到允许运行程序的目录。`,
  );
}

function platformFolder() {
  const { version, optionalDependencies } = require("./package.json");
  const name = `dshconf-${SYSTEM}`;
  const lacksGlibc = SYSTEM in GLIBC_LOADERS && !fs.existsSync(GLIBC_LOADERS[SYSTEM]);
  if (lacksGlibc || !(name in optionalDependencies)) {
    const system = lacksGlibc ? `${SYSTEM}-musl` : SYSTEM;
    fail(
      `there is no npm package for ${system}. With Python 3.11 or later, run \`pip install .\` in a checkout of dshconf.`,
      `没有适用于 ${system} 的 npm 包。请使用 Python 3.11 或更高版本，在 dshconf 的源码目录中运行 \`pip install .\`。`,
    );
  }
  let manifest;
  try {
    manifest = require.resolve(`${name}/package.json`);
  } catch {
    fail(
      `the package ${name} is not installed. Install its version ${version} together with dshconf, without --omit=optional.`,
      `未安装 ${name} 包。请将它的 ${version} 版本与 dshconf 一起安装，且不要使用 --omit=optional。`,
    );
  }
  const found = require(manifest).version;
  if (found !== version) {
    fail(
      `dshconf is version ${version}, but ${name} is ${found}. Install the same version of both.`,
      `dshconf 的版本是 ${version}，而 ${name} 的版本是 ${found}。请为两者安装相同的版本。`,
    );
  }
  return path.dirname(manifest);
}

/** Some tools unpack a package without its modes. */
function makeExecutable(python) {
  try {
    fs.accessSync(python, fs.constants.X_OK);
  } catch {
    try {
      fs.chmodSync(python, 0o755);
      fs.accessSync(python, fs.constants.X_OK);
    } catch (error) {
      failToStart(python, error);
    }
  }
}

/** List the descriptors that the arguments name, as a shell's `<(...)` does. Node.js would close them. */
function namedDescriptors(words) {
  const matches = words.map((word) => /(?:^|=)(\/(?:dev|proc\/self)\/fd\/(\d+))$/.exec(word));
  return matches.filter((match) => match && fs.existsSync(match[1])).map((match) => Number(match[2]));
}

/**
 * Pass on each signal that is for this process alone. One for the whole group, such as Ctrl-C, reaches the child by
 * itself, and a second would make dsh skip its graceful shutdown. A witness in the group tells them apart: it answers
 * a question unless the signal has killed it. If this process is killed, the witness kills the child.
 * Returns the function that ends this.
 */
function forwardSignals(child, spawn) {
  const script = 'ulimit -c 0; trap "" PIPE; while read _; do echo; done; kill -KILL "$0"';
  const sentToGroup = new Map(); // when each signal last killed a witness
  let witness;
  let answered = Promise.resolve();

  function startWitness() {
    witness = spawn("/bin/sh", ["-c", script, String(child.pid)], { stdio: ["pipe", "pipe", "ignore"] });
    witness.on("error", () => (witness = null));
    witness.stdin?.on("error", () => {});
    witness.on("exit", (_, signal) => {
      witness = null;
      if (!signal) return;
      sentToGroup.set(signal, performance.now());
      startWitness();
    });
  }

  async function forward(signal, received) {
    await new Promise((resolve) => setTimeout(resolve, 10)); // the members of a group are signalled one after another
    await new Promise((resolve) => {
      if (!witness) return resolve();
      witness.stdout.once("data", resolve);
      witness.setMaxListeners(0).once("exit", resolve);
      witness.stdin.write("\n");
    });
    const reachedChild = sentToGroup.get(signal) > received - SAME_SIGNAL_MILLISECONDS;
    if (!reachedChild) child.kill(signal);
  }

  for (const signal of SIGNALS) {
    process.on(signal, () => {
      const received = performance.now();
      answered = answered.then(() => forward(signal, received));
    });
  }
  startWitness();
  return () => witness?.kill("SIGKILL");
}

function runAsChild(python, words, descriptors) {
  const { spawn } = require("child_process");
  const stdio = [];
  for (let descriptor = 0; descriptor <= Math.max(2, ...descriptors); descriptor++) {
    stdio.push(descriptor <= 2 || descriptors.includes(descriptor) ? descriptor : "ignore");
  }
  const child = spawn(python, words, { stdio });
  child.on("error", (error) => failToStart(python, error));
  let stopForwarding = () => {};
  if (WINDOWS) {
    // The console sends these to the child too, and Windows ends the child if this process is killed.
    for (const signal of ["SIGINT", "SIGBREAK", "SIGHUP"]) process.on(signal, () => {});
  } else if (child.pid) {
    stopForwarding = forwardSignals(child, spawn);
  }
  child.on("exit", (status, signal) => {
    stopForwarding();
    if (!signal) process.exit(status);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
    process.exit(128 + require("os").constants.signals[signal]); // for a signal that Node.js ignores
  });
}

const python = path.join(platformFolder(), "python", WINDOWS ? "python.exe" : "bin/python3");
// -I keeps the user's PYTHONPATH, PYTHONHOME and packages out, and leaves the variables as they are for dsh.
// dshconf/fs/own_command.py reads the -X option.
const words = ["-I", "-B", "-X", `dshconf_launcher=${process.argv[1]}`, "-m", "dshconf", ...process.argv.slice(2)];
const descriptors = WINDOWS ? [] : namedDescriptors(words);
makeExecutable(python);
if (!WINDOWS && process.execve && descriptors.length === 0) {
  process.execve(python, [python, ...words], process.env); // since Node.js 22.15
} else {
  runAsChild(python, words, descriptors);
}
