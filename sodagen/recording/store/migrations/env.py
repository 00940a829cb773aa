"""Alembic's entry point. `Store.migrate` hands it a connection that holds the store's lock."""

from alembic import context

context.configure(**context.config.attributes, transactional_ddl=True)
context.run_migrations()
