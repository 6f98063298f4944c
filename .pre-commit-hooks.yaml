- id: dshconf-check
  name: dshconf check
  description: Find what is wrong with a dsh profile. Give the profile, and any options, in args.
  entry: dshconf check
  args: [web]
  language: python
  additional_dependencies: ["deepseek-harness-runtime-bin>=0.2.1rc2"]
  files: (\.ya?ml|\.json|\.[cm]?js|(^|/)\.env)$
  pass_filenames: false
