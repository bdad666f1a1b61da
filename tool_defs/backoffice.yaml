# A wholesaler's internal API, as it has grown. The names are terse and overlap, two old systems
# are still in use, and units, id formats and house rules stand only in the descriptions.
x-order: &order {type: string, description: "SO- and the order's digits, such as SO-123456."}
x-customer: &customer
  type: string
  description: "C- and six digits, padded with zeros: customer 42 is C-000042."
x-sku: &sku {type: string, description: "The article code in capitals, such as AB-100."}
x-warehouse: &warehouse
  type: string
  enum: [W1, W2, W3]
  description: The warehouse. W1 is Leeds, W2 is Rotterdam and W3 is Lyon.
x-cents: &cents {type: integer, description: "In cents: 7 euros is 700."}

tools:
  - name: cust_get
    description: Fetch a customer's address, contact and credit limit by customer number.
    parameters:
      type: object
      properties:
        id: *customer
      required: [id]

  - name: cust_q
    description: Find a customer by name or email address, when the number is not known.
    parameters:
      type: object
      properties:
        q: {type: string, description: The name or email address alone.}
      required: [q]

  - name: ord_get
    description: Read an archived order from the old system. Only for order numbers of four digits.
    parameters:
      type: object
      properties:
        ref: {type: integer, description: The four-digit number.}
      required: [ref]

  - name: ord_get2
    description: Show the items and total of a current order, which has six digits. Not for delivery.
    parameters:
      type: object
      properties:
        ref: *order
      required: [ref]

  - name: ord_trk
    description: Tell where an order's parcel is and when it will arrive.
    parameters:
      type: object
      properties:
        ref: *order
      required: [ref]

  - name: ord_stop
    description: Pause an order for a while. It resumes by itself. To cancel, use ord_x.
    parameters:
      type: object
      properties:
        ref: *order
        ttl: {type: integer, description: "How long, in hours: a day is 24."}
      required: [ref, ttl]

  - name: ord_x
    description: Cancel an order for good. This cannot be undone.
    parameters:
      type: object
      properties:
        ref: *order
      required: [ref]

  - name: inv_get
    description: Fetch an invoice, with its due date and whether it is paid. Not for stock.
    parameters:
      type: object
      properties:
        ref: {type: string, description: "F and the invoice's digits, such as F12345."}
      required: [ref]

  - name: inv_q
    description: Tell how many units of an article a warehouse has in stock.
    parameters:
      type: object
      properties:
        sku: *sku
        wh: *warehouse
      required: [sku, wh]

  - name: inv_adj
    description: Correct the stock count after units were damaged, lost or found.
    parameters:
      type: object
      properties:
        sku: *sku
        wh: *warehouse
        qty: {type: integer, description: "The change: negative if damaged or lost, positive if found."}
      required: [sku, wh, qty]

  - name: pay_rev
    description: Refund up to 500 euros of an order to the customer's card. Above that, use pay_req.
    parameters:
      type: object
      properties:
        ref: *order
        amt: *cents
      required: [ref, amt]

  - name: pay_req
    description: Ask Finance to approve a refund. Every refund of more than 500 euros goes here.
    parameters:
      type: object
      properties:
        ref: *order
        amt: *cents
      required: [ref, amt]

  - name: pay_cr
    description: Give a customer store credit, a voucher or goodwill. No money is paid out.
    parameters:
      type: object
      properties:
        id: *customer
        amt: *cents
      required: [id, amt]

  - name: shp_q
    description: Quote the price of sending a parcel to a country.
    parameters:
      type: object
      properties:
        wt: {type: integer, description: "The weight in grams: 1 kg is 1000."}
        dst: {type: string, description: "The country's two-letter ISO code, such as NL."}
        svc:
          type: string
          enum: [A, B, C]
          default: B
          description: The service. A is express, B is standard and C is economy.
      required: [wt, dst]

  - name: tkt_new
    description: Report a fault in a building, such as doors, lights or heating. Not for IT.
    parameters:
      type: object
      properties:
        txt: {type: string, description: "What is broken, and where."}
      required: [txt]

  - name: tkt_new2
    description: Report a problem with computers, software or the network to IT.
    parameters:
      type: object
      properties:
        txt: {type: string, description: What is not working.}
        sev:
          type: string
          enum: [S1, S2, S3]
          description: S1 if the whole company is affected, S2 if one team is, S3 if one person is.
      required: [txt, sev]

# What the same API's comments might say: true, short, and written for those who already know it.
rewrites:
  vague:
    cust_get:
      description: Gets a customer.
      parameters: {id: {description: Customer ID.}}
    cust_q:
      description: Customer query.
      parameters: {q: {description: Query.}}
    ord_get:
      description: Gets an order.
      parameters: {ref: {description: Order reference.}}
    ord_get2:
      description: Gets an order (v2).
      parameters: {ref: {description: Order reference.}}
    ord_trk:
      description: Order tracking.
      parameters: {ref: {description: Order reference.}}
    ord_stop:
      description: Stops an order.
      parameters: {ref: {description: Order reference.}, ttl: {description: Duration.}}
    ord_x:
      description: Ends an order.
      parameters: {ref: {description: Order reference.}}
    inv_get:
      description: Gets an invoice.
      parameters: {ref: {description: Invoice reference.}}
    inv_q:
      description: Inventory query.
      parameters: {sku: {description: SKU.}, wh: {description: Warehouse.}}
    inv_adj:
      description: Adjusts inventory.
      parameters: {sku: {description: SKU.}, wh: {description: Warehouse.}, qty: {description: Quantity.}}
    pay_rev:
      description: Reverses a payment.
      parameters: {ref: {description: Order reference.}, amt: {description: Amount.}}
    pay_req:
      description: Payment request.
      parameters: {ref: {description: Order reference.}, amt: {description: Amount.}}
    pay_cr:
      description: Adds credit.
      parameters: {id: {description: Customer ID.}, amt: {description: Amount.}}
    shp_q:
      description: Shipping quote.
      parameters: {wt: {description: Weight.}, dst: {description: Destination.}, svc: {description: Service.}}
    tkt_new:
      description: Creates a ticket.
      parameters: {txt: {description: Text.}}
    tkt_new2:
      description: Creates a ticket (v2).
      parameters: {txt: {description: Text.}, sev: {description: Severity.}}
