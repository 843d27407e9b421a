"""From a write to a notification. Events are hints; the truth is a re-read."""
