"""The pages under /manage, behind the login."""
