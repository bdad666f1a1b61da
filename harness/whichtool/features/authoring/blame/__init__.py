"""Finding which parts of a description affect accuracy."""
