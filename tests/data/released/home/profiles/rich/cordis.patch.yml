# 团队配置: this file has CRLF line ends.
- id: llm-pi-ai
  config:
    providers:
      gateway:
        baseURL: http://models.example/v1
        api: openai-completions
        apiKeyEnv: GATEWAY_API_KEY
        models: [{id: large}]
- id: agent-default-model
  config: {provider: gateway, model: large}
- id: web-search-deepseek
  config:
    apiKey: frozen-secret-one
- id: sandbox-policy
  config:
    mode: danger-full-access
- id: notes
  config:
    limit: 20
- insert:
    - id: tracker
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        transport: streamable-http
        serverName: tracker
        url: https://tracker.example/mcp
        headers: {Authorization: Bearer frozen-secret-two}
    - id: files
      name: '@deepseek-ai/dsh-mcp-client'
      disabled: !!js process.env.NO_FILES === '1'
      config:
        transport: stdio
        serverName: files
        command: example-files-server
        env:
          FILES_TOKEN: !!js process.env.FILES_TOKEN
    - id: greeter
      name: ./plugins/greeter.mjs
      config: {greeting: 你好}
