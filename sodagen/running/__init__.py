"""A file's results for some periods, from real Soda."""
