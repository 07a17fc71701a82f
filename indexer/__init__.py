"""Sources, the store, the vector index and the indexing pipeline."""
