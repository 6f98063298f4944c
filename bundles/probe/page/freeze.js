// Finds the browser half in whose code a page is caught, once the page has stopped answering.

import { once } from "node:events";

import { Late, within } from "../hooks.js";
import { placeIn } from "./watcher.js";

const SILENCE_MS = 8000;
const DEEPEST_FRAME = 30;

export class Frozen extends Error {
  constructor(places) {
    super("the page does not answer");
    this.places = places;
  }
}

/** Call it before the page loads, since a page that is busy lets no debugger in. Returns a guard for answers. */
export async function watchForFreeze(browser, send) {
  let isSampling = false;
  const resume = () => send("Debugger.resume").catch(() => {});
  // Neither a `debugger` statement nor a dialog may hold the page.
  browser.on("Debugger.paused", () => isSampling || resume());
  browser.on("Page.javascriptDialogOpening", () => send("Page.handleJavaScriptDialog", { accept: false }).catch(() => {}));
  await send("Debugger.enable");

  async function sample() {
    isSampling = true;
    try {
      const [[{ callFrames }]] = await Promise.all([once(browser, "Debugger.paused"), send("Debugger.pause")]);
      const sources = new Map();
      const places = [];
      for (const { scriptId, lineNumber } of callFrames.slice(0, DEEPEST_FRAME).map((frame) => frame.location)) {
        if (!sources.has(scriptId)) sources.set(scriptId, await send("Debugger.getScriptSource", { scriptId }));
        places.push(placeIn(sources.get(scriptId).scriptSource, lineNumber + 1));
      }
      return places.filter(Boolean);
    } finally {
      isSampling = false;
      resume();
    }
  }

  /** A slow page moves on, so only a half that is found at work twice in one silence counts. */
  return async function unlessFrozen(answer) {
    let earlier = [];
    for (;;) {
      try {
        return await within(SILENCE_MS, answer);
      } catch (error) {
        if (!(error instanceof Late)) throw error;
      }
      const places = await Promise.race([sample(), answer.then(() => [])]);
      const same = places.filter(({ half }) => earlier.some((place) => place.half === half));
      if (same.length) throw new Frozen(same);
      earlier = places;
    }
  };
}
