"""Trends over many runs: the command `history`."""
