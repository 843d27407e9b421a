"""Timings of mcp_resources. Run them with `python -m benchmarks`."""
