"""Finding which parts of a definition matter."""
