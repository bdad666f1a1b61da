"""Errors, text and files. Nothing here knows of tools or models."""
