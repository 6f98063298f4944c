- id: tool-wbe
  disabled: true
- insert:
    - id: tool-todo
      name: '@deepseek-ai/dsh-tool-todo'
      config: {allowParallelInProgress: true}
