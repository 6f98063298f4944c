// Where the system cannot keep every program off the network, rows get stand-ins for the user's secrets.

// A shorter one is replaced only where it is a whole value.
const SHORTEST_PART = 8;

class Secrets {
  constructor(pairs, denials) {
    this.pairs = pairs.toSorted(([a], [b]) => b.length - a.length);
    this.denials = denials;
  }

  /** Whether a text holds a stand-in. */
  isIn(text) {
    return this.pairs.some(([, standIn]) => text === standIn || (standIn.length >= SHORTEST_PART && text.includes(standIn)));
  }

  /** `value` without secrets. Whatever holds none stays the same object, since configs can hold more than data. */
  replaced(value, by) {
    if (typeof value === "string") {
      const text = this.#inText(value);
      if (this.isIn(text)) this.denials.note("stand-in", "its config", { by });
      return text;
    }
    const isData = Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);
    if (!isData) return value;
    const entries = Object.entries(value).map(([key, item]) => [key, this.replaced(item, by)]);
    if (entries.every(([key, item]) => Object.is(item, value[key]))) return value;
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }

  /** Replace the secrets among the variables, and record each plugin that reads a stand-in from then on. */
  coverVariables(isPlugin) {
    if (!this.pairs.length) return;
    for (const [name, value] of Object.entries(process.env)) {
      if (this.#inText(value) !== value) process.env[name] = this.#inText(value);
    }
    const get = (variables, name) => {
      const value = variables[name];
      if (typeof value === "string" && this.isIn(value) && isPlugin()) this.denials.note("stand-in", name);
      return value;
    };
    process.env = new Proxy(process.env, { get, set: (variables, name, value) => Reflect.set(variables, name, value) });
  }

  #inText(text) {
    for (const [secret, standIn] of this.pairs) {
      if (text === secret || secret.length >= SHORTEST_PART) text = text.replaceAll(secret, () => standIn);
    }
    return text;
  }
}

exports.Secrets = Secrets;
