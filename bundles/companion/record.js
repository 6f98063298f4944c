// Tells dshconf what became of this start. dshconf decides what to record, in a process that dsh never waits for.

import { loadedDigest } from "./loaded.js";
import { quietly } from "./quietly.js";
import { watchRows } from "./rows.js";

const fs = process.getBuiltinModule?.("node:fs");
const path = process.getBuiltinModule?.("node:path");

const SETTLE_MS = 1000; // a start that fails just after dsh has called itself ready is no start
const MOST_ROWS = 50; // the report has to fit on a Windows command line
const WATCHED = Symbol.for("dshconf.companion");
const TRIAL = Symbol.for("dshconf.seal");
// A desktop app passes these at every start.
const APP_OVERLAY = /[\\/]dsh-desktop(-market)?\.patch\.yml$/;
// dshconf needs no key, and a project's `.env` must not steer it. dsh lets no `.env` set these.
const PASSED_ON = /^(PATH|HOME|PYTHONPATH|LD_LIBRARY_PATH|XDG_\w+|DSH_\w+)$/;
const PASSED_ON_WINDOWS = /^(USERPROFILE|SYSTEMROOT|APPDATA|LOCALAPPDATA|TEMP)$/;

/** `group` holds the rows that dsh has composed. */
export function recordStart(root, setting, group) {
  // A live reload applies the row again, and is no start.
  if (globalThis[WATCHED] || globalThis[TRIAL] || hasOverlay(root, setting)) return;
  globalThis[WATCHED] = true;
  const judge = watchRows(root);
  const start = {
    began: performance.timeOrigin,
    cwd: process.cwd(),
    files: { profile: settingsIn(setting.directory), home: settingsIn(setting.home) },
  };
  // A file may have gone after dsh read it, and before that list was made. dshconf then goes by the rows.
  const mayLackFile = [setting.directory, setting.home].some((folder) => isNew(fs.statSync(folder)));
  if (mayLackFile && group?.data?.length) start.loaded = loadedDigest(group.data);
  let verdict, told;
  let hasAnswered = false;
  let hasFailedTurn = false;

  // dshconf hears of the start once, and once more if the first answer comes later.
  const tell = quietly(() => {
    const news = hasAnswered ? "answered" : "started";
    if (!verdict || told === news || (hasFailedTurn && !hasAnswered)) return;
    told = news;
    runDshconf(setting, { ...start, ...verdict, failed: verdict.failed.slice(0, MOST_ROWS), answered: hasAnswered });
  });
  const tellSoon = () => void setTimeout(tell, SETTLE_MS).unref();

  const onReady = quietly(async () => {
    if (mayLackFile) start.loaded ??= loadedDigest(group?.data ?? []); // 0.1.x has them only now
    verdict = await judge();
    tellSoon();
  });
  const onEvent = quietly((_, { type, data }) => {
    if (hasAnswered || type !== "turn/end") return;
    hasAnswered = data.reason.kind === "completed";
    hasFailedTurn ||= !hasAnswered;
    if (hasAnswered) tellSoon();
  });
  root.on("session/event", onEvent, { global: true });
  // Node prints a warning at the eleventh listener.
  if (process.getMaxListeners()) process.setMaxListeners(process.getMaxListeners() + 1);
  process.once("exit", (status) => status === 0 && tell());
  const ready = root.get("appReady");
  if (ready) ready.onReady(onReady);
  else quietly(() => root.get("loader").await().then(onReady))(); // 0.1.0
}

/** An overlay may be what makes a start work. Each launch and recovery of dshconf's own has one, too. */
function hasOverlay(root, { profile }) {
  const named = process.argv.filter((word, index) => word.startsWith("--patch=") || process.argv[index - 1] === "--patch");
  if (named.length) return !named.every((file) => APP_OVERLAY.test(file));
  const context = root.get("profileContext");
  return profile !== "desktop" && (context?.overlays ?? context?.overlayPaths)?.length > 0;
}

/** When each YAML and JSON file of a folder was written, or null for one that has changed since dsh began. */
function settingsIn(folder) {
  const times = {};
  for (const name of fs.readdirSync(folder)) {
    const status = /\.(ya?ml|json)$/.test(name) && fs.statSync(path.join(folder, name), { throwIfNoEntry: false });
    if (!status) continue;
    times[name] = isNew(status) ? null : status.mtimeMs;
  }
  return times;
}

function isNew({ ctimeMs }) {
  return ctimeMs >= performance.timeOrigin && ctimeMs <= Date.now() + SETTLE_MS;
}

function runDshconf({ command, windowless, profile, home, runtime }, report) {
  const isPassedOn = (name) => {
    if (process.platform !== "win32") return PASSED_ON.test(name);
    return PASSED_ON.test(name.toUpperCase()) || PASSED_ON_WINDOWS.test(name.toUpperCase());
  };
  const words = ["bundle", "started", `--home=${home}`, `--runtime=${runtime}`, JSON.stringify({ profile, ...report })];
  const child = process.getBuiltinModule("node:child_process").spawn(windowless, [...command.slice(1), ...words], {
    cwd: path.parse(windowless).root, // so that it holds no folder open, and loads nothing from a project
    env: Object.fromEntries(Object.entries(process.env).filter(([name]) => isPassedOn(name))),
    detached: true,
    stdio: "ignore",
    windowsHide: true,
  });
  child.on("error", () => {});
  child.unref();
  const os = process.getBuiltinModule("node:os");
  if (child.pid) os.setPriority(child.pid, os.constants.priority.PRIORITY_BELOW_NORMAL);
}
