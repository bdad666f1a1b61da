"""Running users' code: MCP servers, Python tools, agents, models and checks."""
