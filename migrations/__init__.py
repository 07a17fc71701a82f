"""Alembic migrations; they run when a catalog opens."""
