"""A small MCP server for a parcel service, described as tersely as a first draft often is."""

from mcp.server import MCPServer

server = MCPServer("parcels")


@server.tool()
def parcel_info(parcel: str) -> str:
    """Parcel info."""
    return f"{parcel} is at the depot, and is due on Friday."


@server.tool()
def parcel_details(parcel: str) -> str:
    """Parcel details."""
    return f"{parcel} weighs 2 kg, and its postage was 6.40 euros."


@server.tool()
def hold(parcel: str) -> str:
    """Hold a parcel."""
    return f"{parcel} will wait at the depot."


@server.tool()
def recall(parcel: str) -> str:
    """Recall a parcel."""
    return f"{parcel} is going back to its sender."


@server.tool()
def open_case(parcel: str) -> str:
    """Open a case."""
    return f"A claim for {parcel} is open."


if __name__ == "__main__":
    server.run()
