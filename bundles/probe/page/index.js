// Opens the trial's own web page in a browser, and reads what became of each of its entries.

import { isIPv6 } from "node:net";
import { join } from "node:path";

import { Late, errorText, guards, pause, within } from "../hooks.js";
import { save } from "../save.js";
import { Browser } from "./browser.js";
import { Frozen, watchForFreeze } from "./freeze.js";
import { placeIn, watch } from "./watcher.js";

const WATCHER = 'window[Symbol.for("dshconf.page")]';
const START_MS = 30_000;
const GLANCE_MS = 100;
// Waiting is counted in glances, so that a busy machine gives the page longer.
const GLANCES_UNTIL_STUCK = 100;
const GLANCES_AFTER_DRAWING = 5;

/** The page's part of the report. It is null if dsh serves none, and never a rejection. */
export async function visitPage(root, { program, folder }, milliseconds) {
  const browsers = [];
  try {
    const server = root.get("webServer");
    if (!server?.port) return null;
    return await within(milliseconds, visit(root, server, { program, folder }, browsers));
  } catch (error) {
    if (error instanceof Frozen) return { outcome: "frozen", error: { text: error.message, places: error.places } };
    return { outcome: "not-opened", error: { text: errorText(error), places: [] } };
  } finally {
    for (const browser of browsers) browser.close();
  }
}

async function visit(root, server, options, browsers) {
  const seal = guards();
  const host = ["0.0.0.0", "::", "localhost", undefined].includes(server.host) ? "127.0.0.1" : server.host;
  const from = `${isIPv6(host) ? `[${host}]` : host}:${server.port}`;
  const address = `${server.protocol ?? "http:"}//${from}/`;
  const browser = await start(seal, { ...options, from, to: wayTo(seal, host, server.port) ?? from }, browsers);

  await browser.send("Browser.setDownloadBehavior", { behavior: "deny" });
  const { targetId } = await browser.send("Target.createTarget", { url: "about:blank" });
  const { sessionId } = await browser.send("Target.attachToTarget", { targetId, flatten: true });
  const send = (method, params) => browser.send(method, params, sessionId);
  const unlessFrozen = await watchForFreeze(browser, send);
  const evaluate = async (expression) => {
    const answer = send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
    const { result, exceptionDetails } = await unlessFrozen(answer);
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    return result.value;
  };
  let wasRefused = false;
  browser.on("Log.entryAdded", ({ entry }) => (wasRefused ||= entry.text.includes("ERR_NAME_NOT_RESOLVED")));
  await Promise.all([send("Page.enable"), send("Log.enable")]);
  await send("Page.addScriptToEvaluateOnNewDocument", { source: `(${watch})(${placeIn})` });

  const url = root.get("connection")?.authenticatedUrl?.(address) ?? address;
  const { errorText: refusal } = await send("Page.navigate", { url });
  if (refusal && !/ERR_HTTP_RESPONSE_CODE_FAILURE|ERR_INVALID_AUTH/.test(refusal)) throw new Error(refusal);
  await settle(() => evaluate(`${WATCHER}?.glance()`));
  const status = await evaluate('performance.getEntriesByType("navigation")[0]?.responseStatus');
  return { ...(await evaluate(`${WATCHER}.read()`)), status, wasRefused };
}

/** Where the system refuses every other connection, dshconf's relay leads the browser to the trial's port. */
function wayTo({ settings }, host, port) {
  const relay = process.env.DSHCONF_RELAY_PORT;
  if (settings.reach !== "none" || settings.alone || !relay) return undefined;
  save(join(settings.shared, "route-page"), [host, port]);
  return `127.0.0.1:${relay}`;
}

/** The browser keeps its own sandbox, unless it cannot start with one: as root, or inside the trial's namespaces. */
async function start(seal, options, browsers) {
  const attempt = async (sandboxed) => {
    const browser = new Browser(seal, { ...options, folder: join(options.folder, String(browsers.length)), sandboxed });
    browsers.push(browser);
    await within(START_MS, browser.send("Browser.getVersion"));
    return browser;
  };
  if (process.getuid?.() === 0) return attempt(false);
  try {
    return await attempt(true);
  } catch (error) {
    // One that is only slow has not shown that its sandbox is at fault.
    if (error instanceof Late || !seal.settings.inNamespaces) throw error;
    return attempt(false);
  }
}

/** There is nothing to ask while the browser follows a redirect. */
function passOverRedirect(error) {
  if (error instanceof Frozen) throw error;
}

/** Wait until the page is drawn, has failed, or makes no more progress. */
async function settle(glance) {
  let last;
  for (let unchanged = 0; unchanged < GLANCES_UNTIL_STUCK; unchanged += 1) {
    const seen = (await glance().catch(passOverRedirect)) ?? { stage: "loading" };
    if (JSON.stringify(seen) !== last) unchanged = 0;
    last = JSON.stringify(seen);
    if (seen.stage === "failed" || (seen.stage !== "loading" && unchanged >= GLANCES_AFTER_DRAWING)) return;
    await pause(GLANCE_MS);
  }
}
