"""Optional integrations. Each needs its own extra."""
