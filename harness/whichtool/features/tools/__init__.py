"""Starting from a set of tools, and seeing them as a model does: `init` and `show`."""
