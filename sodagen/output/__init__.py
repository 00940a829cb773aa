"""From checks and profiles to text."""
