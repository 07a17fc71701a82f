"""From photos to features, on this machine or on Ray."""
