"""Turning imported cases into a suite."""
