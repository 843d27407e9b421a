"""One Django site, which the environment turns into any of the sides."""
