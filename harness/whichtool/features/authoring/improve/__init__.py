"""Searching for better descriptions, and testing them on held-out cases."""
