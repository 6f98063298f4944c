// Everything about dsh that the survey is told rather than finds out. tests/runtime/test_catalog.py holds each to a real boot.

/** Registries whose entries decide whether a tool exists. An entry is the pseudo-service `PREFIX:NAME`. */
export const REGISTRIES = [
  { prefix: "subagentProvider", service: "subagents", add: "registerProvider", find: "getProvider" },
];

const itsName = ([{ name }]) => [name];

/** Registries in which a name can be taken only once. `of` gives the names in the arguments of `add`. */
export const NAMED = [
  { kind: "model provider", service: "llm", add: "registerAdapter", of: ([providers]) => providers },
  { kind: "search provider", service: "web", add: "registerSearchProvider", of: ([{ id }]) => [id] },
  { kind: "fetch provider", service: "web", add: "registerFetchProvider", of: ([{ id }]) => [id] },
  { kind: "prompt variable", service: "systemPrompt", add: "variable", of: ([name]) => [name] },
  { kind: "prompt section", service: "systemPrompt", add: "section", of: itsName },
  { kind: "prompt context", service: "systemPrompt", add: "context", of: itsName },
  { kind: "command", service: "commands", add: "register", of: itsName },
  { kind: "terminal backend", service: "terminals", add: "registerBackend", of: ([{ type }]) => [type] },
  { kind: "inspect provider", service: "cordisInspect", add: "register", of: ([{ manifest }]) => [manifest.id] },
  // One with a file for each record passes over those that it cannot read.
  {
    kind: "store",
    service: "storageDomain",
    add: "open",
    of: ([{ name, layout }]) => (layout === "per-record" ? [] : [name]),
  },
];

/** The pseudo-service that stands for being mounted inside a preset. */
export const PRESET_SCOPE = "scope:preset";

/** The service whose provider makes agents. */
export const AGENT_FACTORY = "agentLoop";

/** Plugins whose own tools come from another program, and how the names of those tools begin. */
export const TOOL_PREFIXES = { "@deepseek-ai/dsh-mcp-client": "mcp__{serverName}__" };

/** Arguments without which a plugin that parses the command line provides nothing. */
export const ARGUMENTS = { "@deepseek-ai/dsh-headless/startup": ["task"] };

/** Config without which a plugin does not start, where neither a shipped row nor its schema gives it. */
export const CONFIGS = {
  "@deepseek-ai/dsh-host-webserver": { host: "127.0.0.1", port: 0 },
  "@deepseek-ai/dsh-webhook-github": { path: "/example" },
  // Its rows have records of their own.
  "@deepseek-ai/dsh-agent-preset": { plugins: [] },
};

/** What a plugin without a schema demands of its config in code. */
export const SCHEMAS = {
  "@deepseek-ai/dsh-plan-mode": {
    type: "object",
    properties: { section: { type: "string", pattern: "\\S" } },
    required: ["section"],
  },
};

/** A tool that one plugin adds because of another's config, which no experiment on one plugin shows. */
export const LINKED = {
  "@deepseek-ai/dsh-tool-subagent/model-selection-settings": [
    { kind: "provides", name: "subagentModelSelection:enabled", when: { enabled: [true] } },
  ],
  "@deepseek-ai/dsh-tool-subagent": [
    {
      kind: "tools",
      name: "list_subagent_models",
      perAgent: true,
      needs: ["subagentModelSelection:enabled"],
      when: { modelSelectionSettings: [true] },
    },
  ],
};
