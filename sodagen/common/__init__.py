"""Plumbing that knows nothing of checks."""
