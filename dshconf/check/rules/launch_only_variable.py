"""A `.env` sets a name that only the launching environment may set, such as `DEEPSEEK_BASE_URL`, `PATH` or `DSH_*`.

dsh's dump does not notice, and the boot stops.

Bad:
```sh ../../.env
DSH_PERMISSION_MODE=read-only
```

Good:
```sh ../../.env
MY_PLUGIN_MODE=read-only
```
"""

from dshconf.check.context import reported

check = reported("launch-only-variable")
