"""Skip-gram for letters: a vector for each letter, from the letters beside it."""
