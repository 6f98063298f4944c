- insert:
    - {id: mine, name: ./mine.cjs}
    - id: router
      name: '@deepseek-ai/dsh-llm-pi-ai'
      config: {providers: {openai: {apiKeyEnv: KEY, models: [{id: gpt-4o}]}}}
    - id: server
      name: '@deepseek-ai/dsh-mcp-client'
      disabled: !!js process.env.QUIET === '1'
      config:
        transport: stdio
        serverName: server
        command: node
        args:
          - https://mcp.example/s/Zq8Xv2Lm9Rt4Kw7Bn3Hd/sse
          - postgres://app:hunter2/x@db.example/app
          - https://a.example/?token=first-token&k=Tr7Yp2Qw9Ms4Xc8Vb1Nj&api_key=second-token
        env: {PORT_NUMBER: 8080}
- {id: no-such-row, config: {password: unused}}
