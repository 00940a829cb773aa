"""Running checks: real Soda, stored results, incidents and alerts."""
