"""Faults in tools and suites that can be found without asking a model."""
