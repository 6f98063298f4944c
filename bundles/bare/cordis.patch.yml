# The shells, and the services that start processes for them.
- {id: persistent-bash, disabled: true}
- {id: persistent-pwsh, disabled: true}
- {id: terminal-bash, disabled: true}
- {id: terminal-pwsh, disabled: true}
- {id: pty, disabled: true}
- {id: subprocess, disabled: true}

# The file tools.
- {id: tool-fs, disabled: true}
- {id: tool-working-directory, disabled: true}

# The uploads of session events and of package names.
- {id: session-log-deepseek, disabled: true}
- {id: plugin-package-inventory-deepseek, disabled: true}

# For a tool that is added later and honours the sandbox.
- id: sandbox-policy
  config:
    mode: read-only
    workspaceRoot: !!js process.cwd()
