"""The business date, kind, grain, windows and sample rate."""
