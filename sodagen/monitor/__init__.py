"""Running checks in Soda."""
