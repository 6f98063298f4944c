# Your own layer. It is applied after the bundles that package.json lists.

# A patch replaces `config` whole, so this one also drops the bundle's `punctuation`.
- id: greeter
  config:
    greeting: Ahoy

- id: tool-web
  disabled: true
