"""`accept`: the smallest change that lets a period pass."""
