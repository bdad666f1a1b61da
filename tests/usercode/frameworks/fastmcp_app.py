"""A FastMCP server, with another mounted in it."""

from fastmcp import Context, FastMCP
from fastmcp.tools import Tool

post = FastMCP("post")
server = FastMCP("shop", instructions="Track before you refund.", list_page_size=1)


@post.tool
def track(order: str, ctx: Context):
    """Find a parcel."""


@server.tool(annotations={"destructiveHint": True})
def refund(order: str, note: str | None = None) -> float:
    """Pay an order back.

    Args:
        order: Its number.
    """


server.mount(post, namespace="post")
tool = Tool.from_function(track)

if __name__ == "__main__":
    server.run(show_banner=False)
