"""Rankings, and reading and writing them."""
