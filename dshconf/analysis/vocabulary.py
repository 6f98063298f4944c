"""Names of dsh's own that several parts of the analysis look for."""

DSH = "@deepseek-ai/dsh-"
LOOP_SERVICE = "agentLoop"
ROW_KEYS = ("id", "name", "config", "disabled", "group", "inject", "intercept", "isolate")
PATCH_KEYS = (*ROW_KEYS, "insert")
