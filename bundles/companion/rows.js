// Says which rows of a start did not work. `dshconf launch` runs this text as an expression, so it imports nothing.

/** Begin watching. Returns a function that gives the verdict, and is to be called once dsh is ready. */
export function watchRows(root) {
  const [ACTIVE, FAILED] = [2, 3];
  const lostServers = new Set();
  let isJudged = false;

  // An MCP row stays active when its server fails, and only logs that.
  const noteComplaint = ({ type, fiber, args }) => {
    const entry = !isJudged && ["warn", "error"].includes(type) && fiber?.deref?.()?.entry;
    const isClient = entry && entry.options?.name === "@deepseek-ai/dsh-mcp-client";
    if (isClient && typeof args?.[0] === "string" && args[0].includes("failed")) lostServers.add(entry);
  };
  root.logger.buffer?.forEach(noteComplaint);
  root.logger.exporter?.({ levels: { default: Infinity }, export: noteComplaint });

  const isOff = (entry) => {
    try {
      return entry.disabled;
    } catch {
      return false;
    }
  };

  return async () => {
    isJudged = true;
    const entries = new Set(lostServers);
    for (const entry of root.get("loader").entries()) {
      if (entry.fiber?.state !== ACTIVE && !isOff(entry)) entries.add(entry);
    }
    // What a row starts with `ctx.inject` or `ctx.plugin` fails alone, and the row stays active.
    for (const { fibers } of root.registry.values()) {
      for (const part of fibers) if (part.state === FAILED && part.entry) entries.add(part.entry);
    }
    const failed = [...entries].map(({ options, fiber }) => [`${options.id}`, `${options.name}`, Boolean(fiber)]);
    const registry = root.get("agentPresets");
    // 0.1.x mounts a preset only for a session, and cannot list its packaged ones.
    const presets = registry && !registry.standingKeyFor ? await registry.list() : [];
    return { failed, presets: presets.filter((preset) => preset.broken).map((preset) => `${preset.id}`) };
  };
}
