"""History, limits, selection and names."""
