"""Backends send one request to a model, and return its reply or a classified error."""
