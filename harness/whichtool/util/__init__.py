"""Errors, text and files. Nothing here depends on tools, cases or models."""
