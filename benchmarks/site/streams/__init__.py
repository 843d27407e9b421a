"""What the streams suite adds to the site."""
