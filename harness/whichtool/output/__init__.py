"""Output for the terminal and for Markdown: an outline, its two renderers, and number formats."""
