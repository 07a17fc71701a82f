"""Search by typed words."""
