"""The rows that every side serves."""
