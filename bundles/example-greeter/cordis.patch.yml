- insert:
    - id: greeter
      name: example-greeter
      config:
        greeting: Hello
        punctuation: '!'
