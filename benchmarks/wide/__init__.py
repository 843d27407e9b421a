"""What the wide and soak suites share: their site, its clients, and each kind of work."""
