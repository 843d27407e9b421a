"""A site with every setting that has been known to trip a reusable app, all at once."""
