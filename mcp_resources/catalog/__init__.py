"""Code registrations and admin exposures, merged into one immutable snapshot."""
