// Runs a `!!js` expression with stand-ins for the parts of Node that make a path from `baseUrl` or a variable.
(function (source, baseUrl, modules, folders, host) {
  const path = host.getBuiltinModule("path");
  const dirname = (file) => path.join(file, "..");
  const fileURLToPath = (url) => decodeURIComponent(String(url).replace(/^file:\/\/(?:\/(?=[A-Za-z]:))?/, ""));
  class URL {
    constructor(relative, base) {
      const start = String(base ?? relative).replace(/^file:\/\//, "");
      const joined = base === undefined ? start : path.join(start.replace(/[^/]*$/, ""), relative);
      this.pathname = joined.replaceAll("\\", "/");
      this.href = `file://${this.pathname}`;
    }
    toString() {
      return this.href;
    }
  }
  const resolve = (name) => path.join(name.startsWith(".") ? fileURLToPath(baseUrl) : modules, name);
  const known = {
    url: { URL, fileURLToPath },
    path: { join: path.join, resolve: path.resolve, isAbsolute: path.isAbsolute, dirname },
    module: { createRequire: () => ({ resolve }) },
  };
  const process = {
    env: new Proxy({}, { get: (_, name) => host.env[name] ?? folders[name] }),
    platform: host.platform,
    execPath: "node",
    cwd: host.cwd,
    getBuiltinModule: (name) => known[name.replace(/^node:/, "")] ?? host.getBuiltinModule(name),
  };
  return eval(source);
})
