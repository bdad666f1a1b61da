"""Hosted providers, through litellm."""
