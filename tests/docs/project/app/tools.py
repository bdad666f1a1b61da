def get_order(order_id: int) -> str:
    """Look up one order by its number."""
    return f"Order {order_id} has shipped."


TOOLS = [get_order]
