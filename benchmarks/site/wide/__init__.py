"""The site of the wide and soak suites."""
