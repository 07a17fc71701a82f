"""From pixels to descriptors: backbone, reader, word vectors and the fusion network."""
