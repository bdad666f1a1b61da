"""One package for each feature. Features import the core, and never each other."""
