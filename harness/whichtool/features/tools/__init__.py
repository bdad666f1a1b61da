"""`whichtool init` starts a project from its tools. `whichtool show` prints what a model reads."""
