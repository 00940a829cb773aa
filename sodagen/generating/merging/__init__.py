"""Regenerating without loss."""
