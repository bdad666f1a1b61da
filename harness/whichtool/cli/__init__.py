"""The `whichtool` command. Each command parses, calls the API and prints."""
