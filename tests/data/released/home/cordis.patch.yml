- id: tool-todo
  disabled: true
