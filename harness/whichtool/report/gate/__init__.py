"""The gate, and the history of its runs."""
