"""The FAISS cache of descriptors, and its look-up."""
