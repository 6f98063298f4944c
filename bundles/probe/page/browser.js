// Starts a headless browser that can reach one port, and talks to it over the DevTools pipe.

import { spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";

const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  "--no-startup-window",
  "--no-first-run",
  "--no-default-browser-check",
  "--no-proxy-server",
  "--no-pings",
  "--mute-audio",
  "--disable-gpu",
  "--disable-dev-shm-usage",
  "--disable-extensions",
  "--disable-default-apps",
  "--disable-component-extensions-with-background-pages",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-domain-reliability",
  "--disable-breakpad",
  "--disable-sync",
  "--disable-quic",
  "--disable-features=MediaRouter,DialMediaRouteProvider,OptimizationHints,Translate,DnsOverHttps,WebRtcHideLocalIpsWithMdns",
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--password-store=basic",
  "--use-mock-keychain",
  // The one server that it can reach is the trial's, whose certificate may be for another name.
  "--ignore-certificate-errors",
];
// It gets none of the user's other variables, so neither their secrets nor their desktop's sockets.
const KEPT_VARIABLES = /^(PATH|LANG|LD_LIBRARY_PATH|System(Root|Drive)|windir|Program.*|USERPROFILE|(LOCAL)?APPDATA)$/i;
const LONGEST_OUTPUT = 4000;

export class Browser extends EventEmitter {
  #child;
  #output = "";
  #calls = new Map();
  #sent = 0;
  #ended;

  /** Every name and address fails to resolve, except the `host:port` of `from`, which leads to that of `to`. */
  constructor(seal, { program, folder, from, to, sandboxed }) {
    super();
    mkdirSync(folder, { recursive: true });
    const flags = [...FLAGS, `--user-data-dir=${join(folder, "profile")}`];
    flags.push(`--host-resolver-rules=MAP ${from} ${to}, MAP * ~NOTFOUND`);
    if (!sandboxed) flags.push("--no-sandbox");
    // The keeper tells whose connection it sees by the variables of a process or its parents. Chromium wipes its own.
    const parent = process.platform === "linux" ? ["/bin/sh", "-c", '"$@"; exit', "sh"] : [];
    const [file, ...words] = [...parent, program, ...flags];
    const stdio = ["ignore", "ignore", "pipe", "pipe", "pipe"];
    this.#child = seal.startBrowser(() => spawn(file, words, { cwd: folder, env: variables(folder), stdio, windowsHide: true }));
    this.#ended = new Promise((_, reject) => {
      this.#child.on("error", reject);
      this.#child.on("exit", (status, signal) => setTimeout(() => reject(this.#failure(signal ?? status)), 100));
    });
    this.#ended.catch(() => {});
    for (const stream of this.#child.stdio.slice(2)) stream.on("error", () => {});
    this.#child.stderr.on("data", (text) => (this.#output = (this.#output + text).slice(-LONGEST_OUTPUT)));
    this.#read(this.#child.stdio[4]);
  }

  /** Call a method of the DevTools protocol. */
  send(method, params = {}, sessionId = undefined) {
    const id = (this.#sent += 1);
    const answer = new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject }));
    this.#child.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    return Promise.race([answer, this.#ended]);
  }

  /** A browser leaves when its pipe closes. If it does not, it is ended with the trial's other processes. */
  close() {
    for (const stream of this.#child.stdio.slice(2)) stream.destroy();
    this.#child.unref();
  }

  #read(pipe) {
    let rest = "";
    pipe.setEncoding("utf8").on("data", (text) => {
      const messages = (rest + text).split("\0");
      rest = messages.pop();
      try {
        for (const message of messages) this.#receive(JSON.parse(message));
      } catch {
        // Thrown from here, an error would end dsh.
        for (const { reject } of this.#calls.values()) reject(new Error("it does not answer as Chromium does"));
      }
    });
  }

  #receive({ id, method, params, result, error }) {
    if (method) this.emit(method, params);
    else if (error) this.#calls.get(id)?.reject(new Error(error.message));
    else this.#calls.get(id)?.resolve(result);
  }

  #failure(status) {
    const lines = this.#output.split("\n").filter((line) => line.trim());
    const line = lines.find((each) => /FATAL|sandbox/i.test(each)) ?? lines.at(-1) ?? "";
    return new Error(`it ended with ${status} ${line.replace(/^\[.*?\] */, "").slice(0, 200)}`.trim());
  }
}

function variables(folder) {
  const kept = Object.entries(process.env).filter(([name]) => KEPT_VARIABLES.test(name));
  // Chromium makes a socket in the temporary folder, and the path of a socket must be short.
  const temporary = process.platform === "linux" ? "/proc/self/cwd" : folder;
  const buses = { DBUS_SESSION_BUS_ADDRESS: "disabled:", DBUS_SYSTEM_BUS_ADDRESS: "disabled:" };
  const folders = { HOME: folder, TMPDIR: temporary, TEMP: folder, TMP: folder };
  return { ...Object.fromEntries(kept), ...buses, ...folders, DSHCONF_STARTED_BY: "browser" };
}
