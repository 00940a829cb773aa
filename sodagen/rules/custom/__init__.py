"""The checks that people ask for."""
