"""The plan, the sample, and each column's metrics, role and privacy."""
