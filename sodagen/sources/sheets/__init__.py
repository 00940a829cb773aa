"""CSV and xlsx files."""
