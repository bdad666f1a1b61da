"""Drafting a suite."""
