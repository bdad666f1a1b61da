"""One run against a baseline."""
