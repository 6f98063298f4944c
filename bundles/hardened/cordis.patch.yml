# The rows are disabled rather than configured off, because the web app's settings replace a row's config.
- id: session-telemetry-otel
  disabled: true
- id: session-log-deepseek
  disabled: true
- id: plugin-package-inventory-deepseek
  disabled: true

# web_fetch could carry data to any host. Search stays. The presets of the web app have rows of their own.
# dshconf: ignore[preset-twin]
- id: tool-web
  config:
    fetch: false
    searchTimeoutMs: 60000

# Plain values, so that DSH_PERMISSION_MODE no longer decides.
- id: sandbox-policy
  config:
    mode: workspace-write
    workspaceRoot: !!js process.cwd()
- id: approval
  config:
    policy: ask

# A session can switch to any preset in this table, so full access is left out of it.
# dshconf: ignore[dropped-config-keys]
- id: permission
  config:
    defaultPreset: workspace-write
    presets:
      read-only: {sandbox: read-only, approval: ask}
      workspace-write: {sandbox: workspace-write, approval: ask}
