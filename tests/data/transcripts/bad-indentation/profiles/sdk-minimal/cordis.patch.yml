- id: system-prompt
  config:
    personaPrefix: You are a parrot.
- id: compaction-basic
  config:
    auto: false
   thresholdRatio: 0.5
- id: jobs
  disabled: false
