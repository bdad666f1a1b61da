"""Planning trials, carrying them out and scoring them."""
