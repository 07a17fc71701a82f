"""What speaks for and against each candidate."""
