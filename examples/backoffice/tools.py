"""A wholesaler's back-office tools, with the descriptions that their authors left."""

from typing import Literal


def cust_get(id: str) -> None:
    """Gets a customer.

    Args:
        id: Customer ID.
    """


def cust_q(q: str) -> None:
    """Customer query.

    Args:
        q: Query.
    """


def ord_get(ref: int) -> None:
    """Gets an order.

    Args:
        ref: Order reference.
    """


def ord_get2(ref: str) -> None:
    """Gets an order (v2).

    Args:
        ref: Order reference.
    """


def ord_trk(ref: str) -> None:
    """Order tracking.

    Args:
        ref: Order reference.
    """


def ord_stop(ref: str, ttl: int) -> None:
    """Stops an order.

    Args:
        ref: Order reference.
        ttl: Duration.
    """


def ord_x(ref: str) -> None:
    """Ends an order.

    Args:
        ref: Order reference.
    """


def inv_get(ref: str) -> None:
    """Gets an invoice.

    Args:
        ref: Invoice reference.
    """


def inv_q(sku: str, wh: Literal["W1", "W2", "W3"]) -> None:
    """Inventory query.

    Args:
        sku: SKU.
        wh: Warehouse.
    """


def inv_adj(sku: str, wh: Literal["W1", "W2", "W3"], qty: int) -> None:
    """Adjusts inventory.

    Args:
        sku: SKU.
        wh: Warehouse.
        qty: Quantity.
    """


def pay_rev(ref: str, amt: int) -> None:
    """Reverses a payment.

    Args:
        ref: Order reference.
        amt: Amount.
    """


def pay_req(ref: str, amt: int) -> None:
    """Payment request.

    Args:
        ref: Order reference.
        amt: Amount.
    """


def pay_cr(id: str, amt: int) -> None:
    """Adds credit.

    Args:
        id: Customer ID.
        amt: Amount.
    """


def shp_q(wt: int, dst: str, svc: Literal["A", "B", "C"] = "B") -> None:
    """Shipping quote.

    Args:
        wt: Weight.
        dst: Destination.
        svc: Service.
    """


def tkt_new(txt: str) -> None:
    """Creates a ticket.

    Args:
        txt: Text.
    """


def tkt_new2(txt: str, sev: Literal["S1", "S2", "S3"]) -> None:
    """Creates a ticket (v2).

    Args:
        txt: Text.
        sev: Severity.
    """


TOOLS = [
    cust_get,
    cust_q,
    ord_get,
    ord_get2,
    ord_trk,
    ord_stop,
    ord_x,
    inv_get,
    inv_q,
    inv_adj,
    pay_rev,
    pay_req,
    pay_cr,
    shp_q,
    tkt_new,
    tkt_new2,
]
