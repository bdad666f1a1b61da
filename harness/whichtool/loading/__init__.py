"""Tool, suite and eval files, checked and resolved."""
