"""`explain` and `guide`: what a coding agent, or a person, needs in order to improve the tools."""
