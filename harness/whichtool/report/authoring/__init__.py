"""The results of `generate`, `blame` and `improve`."""
