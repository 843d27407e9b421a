"""Each module is a suite, found by its name, with `run(options) -> Report`."""
