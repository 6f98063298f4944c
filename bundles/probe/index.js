// The probe: watches one boot of dsh, writes one JSON report, and ends the process.
//
// Config: `report` (the file to write), and optionally `progress` and `children` (files kept up to date for the
// caller), `turn` (run one), `draft` (a file for the report as it stands before a turn), `deadline` (epoch
// milliseconds at which to give up), `network` (let plugins reach other machines), `stores` (a folder for session
// data) and `caller` (a process that this one must not outlive).

import {
  dieWith,
  divertStores,
  fenceNetwork,
  holdModelCalls,
  isEndpointIn,
  staysLocal,
  trackChildren,
} from "./fence.js";
import { LOADING, around, fibers, pause, whenReady, within } from "./hooks.js";
import { Report } from "./report.js";
import { save } from "./save.js";

const STARTED = Symbol.for("dshconf.probe");
const ADAPTER = /^@deepseek-ai\/dsh-llm-/;
const TICK_MS = 200;
const CLEAN_UP_MS = 1500;

export const name = "dshconf-probe";

export function apply(ctx, config) {
  start(ctx, ctx.fiber.entry, config);
}

/**
 * Begin watching, once. `apply` comes too late to see the rows whose modules load before this one,
 * so dshconf also calls this from the row's `disabled` expression, which runs before any import ends.
 */
export function start(ctx, entry, config) {
  const root = ctx.root;
  if (root.fiber[STARTED]) return;
  root.fiber[STARTED] = true;

  let concluded;
  let written = false;
  const write = (outcome) => {
    if (!written) save(config.report, report.toJSON(outcome));
    written = true;
  };
  const draft = () => config.draft && save(config.draft, report.toJSON("ready"));
  const conclude = (outcome) =>
    (concluded ??= settle(root, entry)
      .then(() => report.inspect(config.turn && outcome === "ready" ? draft : undefined))
      .then(() => write(outcome)));
  const report = new Report(root, entry, { deadline: config.deadline, beforeRollback: () => conclude("failed") });

  report.guard("holding model calls", () => holdModelCalls(root, (llm) => report.standIn?.covers(llm)));
  if (config.stores) report.guard("diverting stores", () => divertStores(root, config.stores));
  fence(report, config.network);
  if (config.children) trackChildren((ids) => save(config.children, ids));
  if (config.caller) dieWith(config.caller);
  if (config.progress) setInterval(() => report.guard("progress", () => showProgress(report, config)), TICK_MS).unref();

  // dsh disposes of the whole tree before it reports a failed boot. Look first.
  const dispose = root.fiber.dispose;
  around(root.fiber, "dispose", (_, call) => (written ? call() : conclude("failed").then(() => call())));
  process.on("exit", () => write("failed"));

  const leave = async (status) => {
    // A plugin that never finished starting never finishes stopping either.
    await within(CLEAN_UP_MS, dispose.call(root.fiber)).catch(() => {});
    process.exit(status);
  };
  if (config.deadline) {
    const giveUp = () => {
      write("hung");
      process.exit(1);
    };
    setTimeout(giveUp, config.deadline - Date.now()).unref();
  }
  if (!root.get("appReady")) report.gaps.add("this dsh does not say when it is ready, so a late failure may be missed");
  // A boot that has failed already is left to dsh, which prints the cause and sets the status.
  whenReady(root, () => concluded ?? conclude("ready").then(() => leave(0)));
}

/** Wait briefly for rows that are still starting; those above the probe wait for the probe itself. */
async function settle(root, entry) {
  const busy = () => fibers(root).some((fiber) => fiber.state === LOADING && fiber !== entry.parent.ctx.fiber);
  for (let round = 0; round < 50 && busy(); round += 1) await pause(20);
}

function fence(report, network) {
  const adapters = () => report.rows?.entries().filter((entry) => ADAPTER.test(entry.options.name)) ?? [];
  // A gateway on this machine would pass a plugin's own request on.
  const isModel = (host, port) => adapters().some((entry) => isEndpointIn(entry.options.config, host, port));
  fenceNetwork({
    permits: (host, port) => (network || staysLocal(host, port, process.env)) && !isModel(host, port),
    // An MCP server has to be asked for its tools.
    urls: () => report.servers?.urls() ?? [],
    onRefusal: (target) => report.refused.push(target),
    modelCall: () => report.standIn?.currentCall(),
  });
}

function showProgress(report, config) {
  const entries = report.rows?.entries() ?? [];
  const starting = entries.filter((entry) => entry._initTask || entry.fiber?.state === LOADING);
  save(config.progress, { rows: entries.length, starting: starting.map((entry) => String(entry.options.id)) });
}
