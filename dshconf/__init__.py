"""Explain, review and rescue the configuration of DeepSeek Harness (dsh)."""
