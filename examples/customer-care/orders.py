"""The order tools, as an MCP server that knows nothing of the board."""

from mcp.server import MCPServer
from pydantic import BaseModel, ConfigDict

server = MCPServer("orders", log_level="WARNING")


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str
    status: str


@server.tool()
def get_order(id: str) -> Order:
    """Look an order up."""
    return Order(id=id, status="three days late")


@server.tool()
def refund_order(id: str) -> str:
    """Pay an order back."""
    return f"{id} is refunded"


if __name__ == "__main__":
    server.run()
