"""Measure whether language models call the right tool with the right arguments."""
