"""Comparing two variants, models or stored runs: the commands `compare` and `diff`."""
