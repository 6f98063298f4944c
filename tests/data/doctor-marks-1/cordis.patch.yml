- id: notes
  disabled: true  # dshconf doctor disabled "notes": failed-at-boot: row "notes" failed in a real boot: no licence
- id: tool-todo
  disabled: false  # dshconf doctor set disabled of "tool-todo" while "notes" is off
# dshconf doctor set aside the next 2 line(s): yaml-syntax: invalid YAML
# - id: tool-web
#   disabled: true
