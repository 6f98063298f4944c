- id: tool-wbe
  disabled: true
- id: tool-todo
  disabled: 'false'
- id: session-log-deepseek
  disabled: true
- id: web-search-deepseek
  config:
    apiKey: a-secret-of-this-test
    baseURL: http://search.example/v1
    maxUsse: 2
