- insert:
    - id: preset-team
      name: '@deepseek-ai/dsh-agent-preset'
      config:
        id: team
        plugins:
          - {id: files, name: '@deepseek-ai/dsh-tool-fs'}
