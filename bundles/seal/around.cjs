/** Replace `target[method]` by `wrapper(self, callOriginal, args)`. False if there is no such method. */
function around(target, method, wrapper) {
  const original = target?.[method];
  if (typeof original !== "function") return false;
  target[method] = function (...args) {
    return wrapper(this, (...changed) => original.apply(this, changed.length ? changed : args), args);
  };
  return true;
}

/** As `around`, for a guard: the method must exist, and what `util.promisify` knows of it is kept. */
function guard(target, method, wrapper) {
  const original = target?.[method];
  if (!around(target, method, wrapper)) throw new Error(`this Node.js has no ${method} to guard`);
  for (const key of Object.getOwnPropertySymbols(original)) target[method][key] = original[key];
}

module.exports = { around, guard };
