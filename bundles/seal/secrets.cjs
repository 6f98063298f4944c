// Where the system cannot keep every program off the network, rows get stand-ins for the user's secrets.

class Secrets {
  /** Each of `standIns` holds a secret, its stand-in, and a key if it is a secret only as that key's whole value. */
  constructor(standIns, denials) {
    this.standIns = standIns;
    this.denials = denials;
  }

  /** Whether a text holds a stand-in. */
  isIn(text) {
    return this.standIns.some(([, standIn, key]) => (key === null ? text.includes(standIn) : text === standIn));
  }

  /** `value` without secrets. Whatever holds none stays the same object, since configs can hold more than data. */
  replaced(value, by, key) {
    if (typeof value === "string") {
      const text = this.#inText(value, key);
      if (this.isIn(text)) this.denials.note("stand-in", "its config", { by });
      return text;
    }
    const isData = Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);
    if (!isData) return value;
    const entries = Object.entries(value).map(([name, item]) => [name, this.replaced(item, by, name)]);
    if (entries.every(([name, item]) => Object.is(item, value[name]))) return value;
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }

  /** Replace the secrets among the variables, and record each plugin that reads a stand-in from then on. */
  coverVariables(isPlugin) {
    for (const [name, value] of Object.entries(process.env)) {
      if (this.#inText(value, name) !== value) process.env[name] = this.#inText(value, name);
    }
    const get = (variables, name) => {
      const value = variables[name];
      if (typeof value === "string" && this.isIn(value) && isPlugin()) this.denials.note("stand-in", name);
      return value;
    };
    process.env = new Proxy(process.env, { get, set: (variables, name, value) => Reflect.set(variables, name, value) });
  }

  #inText(text, name) {
    for (const [secret, standIn, key] of this.standIns) {
      if (key === null) text = text.replaceAll(secret, () => standIn);
      else if (key === name && text === secret) text = standIn;
    }
    return text;
  }
}

module.exports = { Secrets };
