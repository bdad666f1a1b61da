"""Two sides on the same cases."""
