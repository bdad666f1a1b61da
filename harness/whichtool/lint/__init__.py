"""Faults in tools and suites that show without a model."""
