"""What whichtool needs to know about JSON Schema."""
