"""Drafting cases and finding better wording."""
