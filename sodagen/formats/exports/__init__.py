"""Checks for other programs than Soda, in files that are mostly their users' own."""
