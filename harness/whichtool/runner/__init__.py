"""Planning trials and carrying them out."""
