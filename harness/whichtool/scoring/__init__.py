"""A score is a pure function of case, tools and replies."""
