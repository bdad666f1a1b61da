"""One request out, one reply or one classified error back."""
