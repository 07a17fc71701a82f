"""Product image search that reads the label."""
