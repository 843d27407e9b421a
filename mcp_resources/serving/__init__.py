"""What the transports share: who is calling, and in which context of the site."""
