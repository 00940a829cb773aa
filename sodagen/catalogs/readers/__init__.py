"""What the queries that read a table assume of it."""
