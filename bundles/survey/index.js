// The survey: studies every plugin of the installation that is running it, and writes the catalog's facts.
//
// Config: `output` and `progress` (files to write), `shipped` (the bundles of the shipped profiles)
// and `caller` (a process that this one must not outlive).

import { ChildProcess } from "node:child_process";
import net from "node:net";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

import { around, errorText, guards, rootOf, services, whenReady } from "../probe/hooks.js";
import { save } from "../probe/save.js";
import { Instruments } from "./bench.js";
import { CONFIGS, LINKED, SCHEMAS, TOOL_PREFIXES } from "./facts.js";
import { bundleRows, entryPoints, findPackages, followLinks, presetRows } from "./inventory.js";
import { example, jsonSchema, topLevel } from "./schema.js";
import { Study } from "./study.js";

export const name = "dshconf-survey";

export function apply(ctx, config) {
  const leave = (error) => {
    if (error) console.error(error);
    process.exit(error ? 1 : 0);
  };
  whenReady(rootOf(ctx), () => survey(ctx, config).then(() => leave(), leave));
}

async function survey(ctx, config) {
  disarm();
  await unmountWatchers(ctx.get("loader"));
  const tree = ctx.fiber.entry.parent.tree;
  const load = (specifier) => tree.import(specifier);
  const [yaml, include, loader, scopes] = await Promise.all(
    [
      "js-yaml",
      "@deepseek-ai/cordis-plugin-include",
      "@deepseek-ai/cordis-plugin-loader",
      "@deepseek-ai/dsh-scope",
    ].map(load),
  );
  const parse = (text) => yaml.load(text, { schema: include.entryListSchema });
  const launcher = services(rootOf(ctx))
    .map((service) => service.name)
    .sort();
  // The entry point is a link to dsh's own `lib/bin.js`, or in a wheel a file beside its `node_modules`.
  const entry = followLinks(process.argv[1]);
  const packages = findPackages(dirname(entry));
  const bundles = [...packages.values()].filter(({ manifest }) => manifest.dsh?.bundle);
  const optional = bundles.filter((bundle) => !config.shipped.includes(bundle.name));
  const rows = [
    ...config.shipped.flatMap((bundle) => (packages.has(bundle) ? bundleRows(packages.get(bundle), parse) : [])),
    ...[...packages.values()].flatMap((found) => presetRows(found, parse)),
    ...optional.flatMap((bundle) => bundleRows(bundle, parse)),
  ].filter((row) => !row.name.startsWith("cordis:"));

  const plugins = {};
  const libraries = [];
  const subjects = [];
  const inRows = new Set(rows.map((row) => row.name));
  for (const specifier of new Set([...inRows, ...[...packages.values()].flatMap(entryPoints).sort()])) {
    save(config.progress, { step: "importing", name: specifier });
    const exports = await load(specifier).catch((error) => {
      const missing = /Cannot find (?:package|module) '((?:@[\w.-]+\/)?[\w.-]+)'/.exec(errorText(error));
      plugins[specifier] = { importFails: true, missing: missing?.[1], unobserved: true };
      // A package that is carried but out of a profile's reach still works where the user installs it.
      return importInPlace(specifier, packages, ctx).catch(() => undefined);
    });
    const plugin = ctx.get("loader").unwrapExports(exports);
    const seed = rows.find((row) => row.name === specifier)?.config;
    if (isPlugin(plugin, ctx))
      subjects.push(subjectOf(specifier, plugin, seed, (value) => loader.interpolate(ctx, value)));
    else if (exports && !plugins[specifier]) libraries.push(specifier);
  }
  await studyAll(subjects, new Instruments(rootOf(ctx), scopes), config.progress);
  for (const subject of subjects) plugins[subject.name] = { ...plugins[subject.name], ...recordOf(subject) };
  const contents = (bundle) => [bundle.name, [...new Set(bundleRows(bundle, parse).map((row) => row.name))].sort()];
  const optionalBundles = Object.fromEntries(optional.map(contents));
  const reason = (specifier) => subjects.find((one) => one.name === specifier)?.failure ?? "it cannot be imported";
  const unobserved = Object.keys(plugins).filter((specifier) => plugins[specifier].unobserved);
  const failures = Object.fromEntries(unobserved.map((specifier) => [specifier, reason(specifier)]));
  save(config.output, { launcher, optionalBundles, libraries: libraries.sort(), plugins, failures });
}

/** 0.1.0 always mounts these for live reloading, and they would pass for the launcher's own services. */
async function unmountWatchers(loader) {
  for (const entry of [...loader.entries()].reverse()) {
    if (/\/cordis-plugin-(hmr|timer)$/.test(entry.options.name)) await loader.remove(entry.id);
  }
}

/** Plugins are mounted here with made-up configs, so none may reach a host, a program or a public port. */
function disarm() {
  guards(); // they refuse the hosts
  around(ChildProcess.prototype, "spawn", (_, call, [options]) =>
    call({ ...options, file: join(process.cwd(), "absent") }),
  );
  around(net.Server.prototype, "listen", (_, call, args) =>
    call(0, "127.0.0.1", ...args.filter((arg) => typeof arg === "function")),
  );
  // dsh exits on either, and a plugin that is taken out again mid-way may well cause one.
  for (const event of ["uncaughtException", "unhandledRejection"])
    process.removeAllListeners(event).on(event, () => {});
}

async function importInPlace(specifier, packages, ctx) {
  const { folder } = packages.get(specifier.split("/").slice(0, 2).join("/"));
  return ctx.get("loader").internal.import(specifier, pathToFileURL(join(folder, "package.json")).href, {});
}

function isPlugin(plugin, ctx) {
  // The loader would mount any function, even Schemastery's constructor.
  return ctx.registry.resolve(plugin) !== undefined && typeof plugin.extend !== "function";
}

function subjectOf(specifier, plugin, seed, evaluate) {
  const places = [process.cwd(), homedir(), tmpdir(), process.env.DSH_HOME].map((place) =>
    JSON.stringify(place).slice(1, -1),
  );
  const isPortable = (text) => !places.some((place) => text.includes(place));
  const schema = jsonSchema(plugin.Config, isPortable) ?? SCHEMAS[specifier] ?? null;
  const { properties, required } = topLevel(schema);
  const config = {};
  for (const [key, value] of Object.entries(seed ?? {})) {
    try {
      // A switch starts from its default, whatever the first shipped row makes of it.
      if (typeof properties[key]?.default !== "boolean") config[key] = evaluate(value);
    } catch {
      // It reads a service of the app. An example takes its place.
    }
  }
  const constants = Object.keys(properties).filter((key) => properties[key].enum?.length === 1 && schema.anyOf);
  for (const key of [...required, ...constants]) config[key] ??= example(properties[key]);
  const inject = Array.isArray(plugin.inject) ? plugin.inject : keysOf(plugin.inject);
  const given = CONFIGS[specifier] ?? {};
  return {
    name: specifier,
    plugin,
    schema,
    inject: [...inject].sort(),
    config: { ...config, ...given },
    pinned: Object.keys(given),
    failure: "it waits for a service",
  };
}

function keysOf(object) {
  const keys = [];
  for (const key in object) keys.push(key); // a subclass inherits its parent's needs
  return keys;
}

/** Study each plugin once its needs have providers, and again if something else it asked for gains one. */
async function studyAll(subjects, instruments, progress) {
  const providers = new Map();
  const isProvided = (service) => providers.has(service) || instruments.host.get(service) !== undefined;
  const isDue = (one) => (one.unmet ? [...one.unmet].some(isProvided) : one.inject.every(isProvided));
  // Shipped rows come first, so that their providers are the ones that others are studied with.
  const next = () => subjects.find((one) => !one.unmet && isDue(one)) ?? subjects.find(isDue);
  for (let subject = next(); subject; subject = next()) {
    const done = subjects.filter((one) => one.unmet).length;
    save(progress, { step: "studying", name: subject.name, done, total: subjects.length });
    const study = new Study(subject, providers, instruments);
    subject.facts = await study.run();
    subject.unmet = new Set([...study.unmet].filter((service) => !isProvided(service)));
    subject.failure = study.error ? errorText(study.error) : subject.failure;
    const facts = study.baseline ?? [];
    subject.provides = facts.filter(({ kind }) => kind === "provides").map((fact) => fact.name);
    const wants = facts.flatMap((fact) =>
      fact.kind === "needs" ? [fact.name] : fact.kind === "provides" ? fact.needs : [],
    );
    subject.wants = [...subject.inject, ...wants];
    for (const service of subject.provides) {
      const rival = providers.get(service);
      if (!rival || subjects.indexOf(subject) < subjects.indexOf(rival)) providers.set(service, subject);
    }
  }
}

function recordOf({ name: specifier, inject, schema, facts }) {
  const record = { inject, schema, toolPrefix: TOOL_PREFIXES[specifier], unobserved: !facts };
  const applies = ({ when }) => Object.keys(when).every((key) => key in topLevel(schema).properties);
  const linked = (LINKED[specifier] ?? []).filter(applies);
  for (const { kind, ...fact } of facts ? [...facts, ...linked] : []) (record[kind] ??= []).push(fact);
  return record;
}
