- insert:
    # The provider of the `notes` service. A relative path starts at dsh's working directory.
    - id: notes-store
      name: dshconf-notes/store
      config:
        file: notes.json

    # The consumer. It starts once `notes` exists, wherever that row stands in the list.
    - id: notes-tools
      name: dshconf-notes/tools
      config:
        maxSteps: 8
