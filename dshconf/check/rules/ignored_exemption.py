"""dsh ignores a record of `compatibility.json`, or the whole file. Both sides need exact versions.

Bad:
```json compatibility.json
{"my-bundle": ["^0.2.0"]}
```

Good:
```json compatibility.json
{"my-bundle@1.0.0": ["0.2.1-rc.2"]}
```
"""

from dshconf.check.context import reported

check = reported("ignored-exemption")
