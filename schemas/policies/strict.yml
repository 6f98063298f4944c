# yaml-language-server: $schema=../policy.schema.json
#
# A strict policy for a profile that is built on @deepseek-ai/dsh-base: only dsh's own code, inside the
# sandbox, with approvals, and nothing uploaded. Copy it, and accept what you need with a reason.
format: 1

bundles:
  require: ['@deepseek-ai/dsh-base']
  allow: ['@deepseek-ai/*', dshconf-hardened]  # an edited copy of it is a third-party bundle
  forbid: ['@deepseek-ai/dsh-experimental-*']

packages:
  allow: ['@deepseek-ai/*']
  forbid: ['@deepseek-ai/dsh-experimental-*']

tools:
  forbid: [web_fetch]

values:
  - row: sandbox-policy
    key: config.mode
    one-of: [read-only, workspace-write]
  - row: approval
    key: config.policy
    equals: ask
    reason: a person decides what may leave the sandbox

severity:
  full-access-offered: error
  wide-workspace: error
  mode-from-environment: warning
  never-asks: error
  self-extending: error
  session-upload: error
  package-upload: error
  telemetry: error
  custom-endpoint: error
  plain-http: error
  unverified-tls: error
  proxy: error
  open-listener: error
  literal-secret: error
  starts-program: error
  reaching-expression: error
  preloaded-code: error
  third-party-bundle: error
  waived-version-gate: error
  host-tools: error
  depends-on-variable: error
  undecided: error

# accept:
#   - rule: custom-endpoint
#     row: llm-deepseek
#     reason: our own gateway, which holds the real key
