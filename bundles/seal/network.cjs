// Refuses connections, datagrams and name lookups, but lets an MCP client list the tools of its server.

const { AsyncLocalStorage } = require("node:async_hooks");
const dgram = require("node:dgram");
const dns = require("node:dns");
const { renameSync, writeFileSync } = require("node:fs");
const net = require("node:net");
const { hostname } = require("node:os");
const { join, resolve } = require("node:path");

const { guard } = require("./around.cjs");

const DEFAULT_PORTS = { "http:": 80, "https:": 443 };
// The requests of MCP that change nothing on the server.
const LISTING = /^(initialize|ping|server\/discover|subscriptions\/listen|notifications\/.*|.*\/list)$/;

function isLoopback(host) {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1?\]?|::ffff:127(\.\d+){3})$/i.test(host);
}

function parseUrl(text) {
  return URL.canParse(text) ? new URL(text) : undefined;
}

function portOf(url) {
  return Number(url.port || DEFAULT_PORTS[url.protocol]);
}

function address(host, port) {
  return net.isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Whether a message of an MCP client does no more than ask what the server has. An answer has no method. */
function onlyLists(message) {
  return [JSON.parse(message ?? "{}")].flat().every(({ method }) => method === undefined || LISTING.test(method));
}

function guardNetwork(seal) {
  const { reach, usersPorts } = seal.settings;
  const toServer = new AsyncLocalStorage();

  /** Whether the trial's own loopback gives what the real one would: a server of the trial's, or a refusal. */
  function isTrialsOwn(host, port) {
    return reach === "loopback" && isLoopback(host) && !usersPorts.includes(port);
  }

  /** The error that refuses a connection, or nothing if it may be tried. */
  function refusal(host, port) {
    const isOpen = reach === "all" || isTrialsOwn(host, port);
    if (!isOpen || seal.modelCall() || seal.isModel(host, port)) {
      return seal.denials.refuse("connection", address(host, port), "ECONNREFUSED");
    }
  }

  function socketRefusal(path) {
    const target = path.startsWith("\0") ? `@${path.slice(1)}` : resolve(path);
    if (reach === "none" || seal.modelCall()) return seal.denials.refuse("socket", target, "ECONNREFUSED");
    // Only the trial's own sockets answer. dshconf finds out later whether the user has one at that path.
    if (reach === "loopback") seal.denials.note("socket", target);
  }

  // `fetch` could use a connection that is open already, and its own connecting has lost the caller's frames.
  guard(globalThis, "fetch", async (_, call, [input, options]) => {
    const url = parseUrl(String(input?.url ?? input));
    if (!(url?.protocol in DEFAULT_PORTS)) return call();
    const isServers = seal.serverUrls().some((other) => parseUrl(other)?.origin === url.origin);
    let error;
    if (!isServers || reach === "all" || seal.modelCall()) error = refusal(url.hostname, portOf(url));
    else if (seal.role() === "server" && onlyLists(options?.body)) return toServer.run(true, call);
    else error = seal.denials.refuse("connection", address(url.hostname, portOf(url)), "ECONNREFUSED");
    if (error) throw new TypeError("fetch failed", { cause: error });
    return toServer.run(false, call);
  });

  guard(net.Socket.prototype, "connect", (socket, call, args) => {
    const { options, listener } = connectArguments(args);
    const [host, port] = [options.host || "localhost", Number(options.port)];
    if (toServer.getStore()) {
      const relay = Number(process.env.DSHCONF_RELAY_PORT);
      // A plugin may have started that server inside the trial.
      if (!relay || isTrialsOwn(host, port)) return call();
      socket.prependOnceListener("connect", () => nameRoute(socket, host, port));
      return call({ ...options, host: "127.0.0.1", port: relay }, listener);
    }
    const error = options.path ? socketRefusal(options.path) : refusal(host, port);
    if (!error) return call();
    // As for a real refusal: writes queue up, and the error arrives after the caller has added listeners.
    socket.connecting = true;
    setImmediate(() => socket.destroy(error));
    return socket;
  });

  /** Tell dshconf's relay where the connection from this socket's port is to go. */
  function nameRoute(socket, host, port) {
    const route = join(seal.settings.shared, `route-${socket.localPort}`);
    writeFileSync(`${route}.part`, JSON.stringify([host, port]));
    renameSync(`${route}.part`, route);
  }

  if (reach === "all") return;
  guardDatagrams(refusal);
  guardLookups(seal, () => toServer.getStore());
}

/** The forms are (options), (port, host) and (path), each with a listener, and Node's own array of two. */
function connectArguments(args) {
  const given = Array.isArray(args[0]) ? args[0] : args;
  const [first, second] = given;
  const listener = given.find((argument) => typeof argument === "function");
  if (typeof first === "object" && first) return { options: first, listener };
  if (Number.isNaN(Number(first))) return { options: { path: first }, listener };
  return { options: { port: first, host: typeof second === "string" ? second : undefined }, listener };
}

function guardDatagrams(refusal) {
  for (const method of ["send", "connect"]) {
    guard(dgram.Socket.prototype, method, (socket, call, args) => {
      const given = method === "send" ? args.slice(1) : args;
      const port = given.findLast((argument) => Number(argument) > 0);
      const host = given.findLast((argument) => typeof argument === "string" && argument !== port);
      const error = port && refusal(host ?? "localhost", Number(port));
      if (!error) return call();
      const listener = args.findLast((argument) => typeof argument === "function");
      setImmediate(() => (listener ? listener(error) : socket.emit("error", error)));
    });
  }
}

function guardLookups(seal, isExempt) {
  function refusal(method, name) {
    const isLocal = method === "lookup" && (!name || net.isIP(name) || isLoopback(name) || name === hostname());
    return isLocal || isExempt() ? undefined : seal.denials.refuse("lookup", String(name), "ENOTFOUND");
  }
  const methods = Object.keys(dns.promises).filter((method) => /^(lookup|resolve|reverse)/.test(method));
  for (const method of methods) {
    for (const target of [dns, dns.Resolver.prototype].filter((each) => method in each)) {
      guard(target, method, (_, call, args) => {
        const error = refusal(method, args[0]);
        return error ? void setImmediate(args.at(-1), error) : call();
      });
    }
    for (const target of [dns.promises, dns.promises.Resolver.prototype].filter((each) => method in each)) {
      guard(target, method, (_, call, [name]) => {
        const error = refusal(method, name);
        return error ? Promise.reject(error) : call();
      });
    }
  }
}

module.exports = { guardNetwork, isLoopback, onlyLists, parseUrl, portOf };
