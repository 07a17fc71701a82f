"""The database behind a catalog: its schema, and all SQL."""
