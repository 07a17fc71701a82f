"""The pages: the shop for everyone, and /manage behind the login."""
