"""Search by meaning, by the code graph and by shape."""
