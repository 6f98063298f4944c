# A policy for `dshconf audit --policy`. An entry with a fingerprint accepts one finding, while its values stay.
# Give each entry its real reason, and delete it once the finding is mended.
format: 2
accept:
  - rule: custom-endpoint
    row: llm-deepseek
    fingerprint: eeb46e6409e5777d
    reason: it was there when the policy was written
  - rule: local-code
    row: mine
    fingerprint: fef08b3ec3391479
    reason: it was there when the policy was written
  - rule: starts-program
    row: notes
    fingerprint: cb46a4f3a0b985b2
    reason: it was there when the policy was written
  - rule: reaching-expression
    row: mine
    fingerprint: 1a5324904d68775c
    reason: it was there when the policy was written
  - rule: literal-secret
    row: mine
    fingerprint: dfe6cfc587aec64d
    reason: it was there when the policy was written
