"""Writing cases and descriptions with a model: `generate`, `blame` and `improve`."""
