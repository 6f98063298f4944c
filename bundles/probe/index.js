// The probe: watches one boot of dsh, writes one JSON report, and ends the process.
//
// Config: `report` (the file to write), `progress` (a file kept up to date for the caller), `turn` (run one), `draft`
// (a file for the report as it stands before a turn), `deadline` (epoch milliseconds at which to give up), `stores`
// (a folder for session data), `browser` (the `program` and `folder` with which to open the web page),
// `running` (a file for the row whose code is running) and `failure` (a file for the reason why the probe cannot work).

import { divertStores, holdModelCalls, isEndpointIn } from "./fence.js";
import { LOADING, around, causes, fibers, framesOf, guards, pause, rootOf, whenReady, within } from "./hooks.js";
import { Report } from "./report.js";
import { noteRunningRow } from "./running.js";
import { save } from "./save.js";
import { isHttpServer } from "./servers.js";

const ADAPTER = /^@deepseek-ai\/dsh-llm-/;
const TICK_MS = 200;
const CLEAN_UP_MS = 1500;

export const name = "dshconf-probe";

let started = false;

export function apply(ctx, config) {
  if (started) return;
  save(config.failure, "this dsh did not run the probe before its other rows");
  process.reallyExit(1);
}

/**
 * Begin watching, once. `apply` comes too late to see the rows whose modules load before this one,
 * so dshconf calls this from the row's `disabled` expression, which runs before any import ends.
 * If it throws, that expression ends dsh.
 */
export function start(ctx, entry, config) {
  if (started) return;
  started = true;
  const root = rootOf(ctx);
  const seal = guards();

  let concluded;
  let written = false;
  const write = (outcome) => {
    if (!written) save(config.report, report.toJSON(outcome));
    written = true;
  };
  const draft = () => save(config.draft, report.toJSON("ready"));
  const tryOut = () =>
    Promise.all([report.inspect(config.turn ? draft : undefined), config.browser && report.visit(config.browser)]);
  const conclude = (outcome) =>
    (concluded ??= settle(root, entry)
      .then(() => report.acting.asNobody(() => (outcome === "ready" ? tryOut() : report.inspect())))
      .then(() => write(outcome)));
  const report = new Report(root, entry, { deadline: config.deadline, beforeRollback: () => conclude("failed") });

  holdModelCalls(root, (llm) => report.standIn.covers(llm));
  divertStores(root, config.stores);
  informGuards(seal, report);
  giveStandIns(seal, report);
  outliveRefusals(seal);
  noteRunningRow(report, config.running);
  setInterval(() => report.guard("progress", () => showProgress(report, config)), TICK_MS).unref();

  // dsh disposes of the whole tree before it reports a failed boot. Look first.
  const dispose = root.fiber.dispose;
  around(root.fiber, "dispose", (_, call) => (written ? call() : conclude("failed").then(() => call())));
  process.on("exit", () => {
    report.endedBy = { mark: report.acting.mark(), frames: framesOf(new Error()) };
    write("failed");
  });

  const leave = async (status) => {
    // A plugin that never finished starting never finishes stopping either.
    await within(CLEAN_UP_MS, dispose.call(root.fiber)).catch(() => {});
    process.exit(status);
  };
  const timeOut = () => {
    write("hung");
    process.exit(1);
  };
  setTimeout(timeOut, config.deadline - Date.now()).unref();
  if (!root.get("appReady")) report.gaps.add("this dsh does not say when it is ready, so a late failure may be missed");
  // A boot that has failed already is left to dsh, which prints the cause and sets the status.
  whenReady(root, () => concluded ?? conclude("ready").then(() => leave(0)));
}

/** Wait briefly for rows that are still starting; those above the probe wait for the probe itself. */
async function settle(root, entry) {
  const busy = () => fibers(root).some((fiber) => fiber.state === LOADING && fiber !== entry.parent.ctx.fiber);
  for (let round = 0; round < 50 && busy(); round += 1) await pause(20);
}

function informGuards(seal, { acting, rows, servers, standIn }) {
  const adapters = () => rows.entries().filter((entry) => ADAPTER.test(entry.options.name));
  seal.actor = () => acting.mark();
  seal.role = () => acting.role();
  seal.modelCall = () => standIn.currentCall();
  // A gateway on this machine would pass a plugin's own request on.
  seal.isModel = (host, port) => adapters().some((entry) => isEndpointIn(entry.options.config, host, port));
  seal.serverUrls = () => servers.urls();
}

/** dsh has read the `.env` files by now, and evaluates each config's expressions before this sees it. */
function giveStandIns({ secrets }, { root, acting }) {
  if (!secrets.standIns.length) return;
  secrets.coverVariables(() => acting.role() === "plugin");
  function cover(_, next) {
    const config = next();
    const holdsRows = this.entry?.options.group || /^cordis:|-agent-preset$/.test(this.entry?.options.name);
    if (!this.entry || holdsRows || isHttpServer(this.entry, config)) return config;
    return secrets.replaced(config, acting.markOf(this.entry));
  }
  root.on("internal/config", cover, { global: true, prepend: true });
}

/** dsh exits on an error that nobody catches. If the seal caused it, the other rows can still be judged. */
function outliveRefusals({ denials }) {
  around(process, "emit", (_, call, [event, error]) => {
    const isUncaught = event === "uncaughtException" || event === "unhandledRejection";
    return (isUncaught && denials.noteUncaught(causes(error))) || call();
  });
}

function showProgress(report, config) {
  const entries = report.rows.entries();
  const starting = entries.filter((entry) => entry._initTask || entry.fiber?.state === LOADING);
  save(config.progress, { rows: entries.length, starting: starting.map((entry) => String(entry.options.id)) });
}
