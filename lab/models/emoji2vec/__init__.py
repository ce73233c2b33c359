"""A vector for each emoji, or any other term, learned from its descriptions."""
