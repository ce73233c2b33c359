"""A recurrent language model over words: it learns a vector for each word, and writes new script."""
