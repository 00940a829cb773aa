"""`sodagen run`."""
