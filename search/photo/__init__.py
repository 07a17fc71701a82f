"""What is found in a query photo, and where to look next."""
