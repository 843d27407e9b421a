"""The reader: the only code that touches exposed rows."""
