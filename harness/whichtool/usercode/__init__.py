"""Running users' code: MCP servers, Python tools, agents, models and checks.

`live` is the entry point for sources of tools. Users' Python code runs in a child process:
`worker` is the code in that process, and `client` starts it and talks to it.
`interpreter` finds the project's Python, in which that process runs.
"""
