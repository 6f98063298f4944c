- insert:
    - id: dshconf-companion
      name: dshconf-companion
