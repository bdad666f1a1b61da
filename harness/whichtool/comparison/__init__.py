"""Paired comparison of two sets of trials, and its statistics."""
