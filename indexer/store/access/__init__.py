"""The database as a whole: connecting to it, locking it, and verifying and copying it."""
