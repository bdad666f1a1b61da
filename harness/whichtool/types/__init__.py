"""The data that every layer shares. All of it is frozen."""
