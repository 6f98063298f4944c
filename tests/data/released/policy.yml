# Uses every section of format 1, and every kind of demand on a value.
format: 1

bundles:
  require: [example-agent, '@deepseek-ai/dsh-base']
  allow: ['@deepseek-ai/*']
  forbid: ['@deepseek-ai/dsh-experimental-*']

packages:
  require: ['@deepseek-ai/dsh-tool-todo']
  allow: ['@deepseek-ai/*']
  forbid: ['@deepseek-ai/dsh-mcp-client']

tools:
  require: [read, todo_write]
  forbid: [web_fetch]

values:
  - {row: sandbox-policy, key: config.mode, one-of: [read-only, workspace-write], reason: the sandbox stays on}
  - {row: sandbox-policy, key: config.mode, none-of: [danger-full-access]}
  - {row: agent-default-model, key: config.provider, equals: gateway}
  - {row: agent-default-model, key: config.model, equals: small}
  - {row: tracker, key: config.url, matches: 'https://\w+\.internal/.*'}
  - {row: notes, key: config.limit, min: 1, max: 15}
  - {row: web-search-deepseek, key: config.apiKey, set: false}
  - {row: no-such-row, key: config.size, equals: 1}

severity:
  literal-secret: error
  local-code: note

accept:
  - {rule: custom-endpoint, row: llm-pi-ai, reason: our own gateway}
  - {rule: third-party-bundle, package: example-notes, reason: we maintain it}
  - {rule: open-listener, reason: no longer needed}
