"""Drafting a suite with a writer model."""
