"""Latency and accuracy measurement. Private: use `sarcasm-bench`."""
