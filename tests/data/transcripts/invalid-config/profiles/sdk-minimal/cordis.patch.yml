- id: agent-loop
  config:
    agents: many
