"""Sending requests, with retries, limits and a cache, and turning the replies into a run."""
