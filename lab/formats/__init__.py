"""Text, tables and word vectors, in and out."""
