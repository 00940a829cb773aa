"""`compare`: what moved between two periods."""
