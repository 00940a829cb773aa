"""The results store: SQLite by default, or PostgreSQL."""
