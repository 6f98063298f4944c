// Intercepts calls to the binding below `node:fs`. Every form of every function ends there: synchronous, callback,
// promise, stream and FileHandle, however it was imported and whoever has patched it.
"use strict";

const { isSystemError, isUnredirected, systemError, unredirected } = require("./system.cjs");

const binding = process.binding("fs");
const intercepted = new Set();

/** The result of a call that needs nothing more from the system. */
class Done {
  constructor(value) {
    this.value = value;
  }
}

function isRequest(argument) {
  return argument === binding.kUsePromises || argument instanceof binding.FSReqCallback;
}

/** Ends a call in the way that its request asks for. */
function settle(request, error, value) {
  if (request === binding.kUsePromises) return error ? Promise.reject(error) : Promise.resolve(value);
  if (!request) {
    if (error) throw error;
    return value;
  }
  if (error) setImmediate(() => request.oncomplete(error));
  else if (value === undefined) setImmediate(() => request.oncomplete(null));
  else setImmediate(() => request.oncomplete(null, value));
}

/** Makes a call, and passes its outcome through `onValue` or `onError`. */
function observe(call, request, onValue, onError) {
  if (request === binding.kUsePromises) {
    return call().then(onValue, (error) => Promise.reject(onError(error)));
  }
  if (request) {
    const { oncomplete } = request;
    request.oncomplete = (error, ...values) =>
      oncomplete.call(request, error && onError(error), ...values.map(onValue));
    return call();
  }
  try {
    return onValue(call());
  } catch (error) {
    throw onError(error);
  }
}

/**
 * Sends each call of the binding's function `name` through `prepare`, which gets its arguments. `prepare` returns
 * nothing to leave the call as it is, a list to replace its first arguments, or a `Done`.
 *
 * Errors name `syscall` and the caller's first `paths` arguments. `onFailure` may turn an error of `prepare` into a
 * `Done`. `onValue` sees the result of the system's call. Returns a function that ends the interception.
 */
function intercept(name, prepare, { syscall = name, paths = 1, onFailure, onValue } = {}) {
  const original = binding[name];
  if (typeof original !== "function") throw new Error(`This version of Node has no file system call ${name}.`);
  intercepted.add(name);
  binding[name] = function (...args) {
    if (isUnredirected()) return original.apply(this, args);
    const request = args.find(isRequest);
    const reword = (error) => (isSystemError(error) ? systemError(error.code, syscall, args.slice(0, paths)) : error);
    let plan;
    try {
      plan = unredirected(() => prepare(...args));
    } catch (error) {
      plan = onFailure?.(error, args);
      if (!plan) return settle(request, reword(error));
    }
    if (plan instanceof Done) return settle(request, null, plan.value);
    if (!plan && !onValue) return original.apply(this, args);

    const planned = plan ? [...plan, ...args.slice(plan.length)] : args;
    const seeValue = (value) => {
      onValue?.(value, args);
      return value;
    };
    const seeError = (error) => (plan && (error.path || error.syscall === syscall) ? reword(error) : error);
    return observe(() => original.apply(this, planned), request, seeValue, seeError);
  };
  return () => void (binding[name] = original);
}

/** Replaces a synchronous function of the binding, if this version of Node has it. */
function replace(name, replacement) {
  if (!binding[name]) return;
  intercepted.add(name);
  binding[name] = replacement;
}

// These take a descriptor that is already open for what they do, or only read.
const HARMLESS =
  /^(close|f(data)?sync|fstat|ftruncate|read(Buffers)?|write(Buffers?|String)|legacyMainResolve|get[A-Z]\w+|[A-Z]\w+)$/;

/** Denies the calls that a later version of Node adds, since they may write. */
function denyUnknownCalls(deny) {
  for (const [name, value] of Object.entries(binding)) {
    if (typeof value !== "function" || intercepted.has(name) || HARMLESS.test(name)) continue;
    binding[name] = (...args) => settle(args.find(isRequest), deny(`the unknown file system call ${name}`));
  }
}

/** Returns a path in the encoding that a caller asked for. */
function encode(text, encoding) {
  if (encoding === "buffer") return Buffer.from(text);
  return Buffer.from(text).toString(encoding || "utf8");
}

/** Returns the text of a path that Node has validated: a string, or bytes. */
function textOf(file) {
  return typeof file === "string" ? file : Buffer.from(file).toString();
}

module.exports = { Done, binding, denyUnknownCalls, encode, intercept, replace, textOf };
