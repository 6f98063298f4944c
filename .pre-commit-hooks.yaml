- id: dshconf-check
  name: dshconf check
  description: Find what is wrong with a dsh profile. Give the profile, and any options, in args.
  entry: dshconf check
  args: [web]
  language: python
  additional_dependencies: ["deepseek-harness-runtime-bin>=0.2.1rc2"]
  always_run: true  # pre-commit matches no deleted file, and a profile may rest on a file of any name
  pass_filenames: false
