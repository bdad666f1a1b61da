"""What the commands do, as functions. `whichtool` re-exports the public ones."""
