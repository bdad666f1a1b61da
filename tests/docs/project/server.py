from app.tools import get_order
from mcp.server import MCPServer

server = MCPServer("shop")
server.add_tool(get_order)

if __name__ == "__main__":
    server.run()
