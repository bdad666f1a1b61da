# The back office of an online shop, whose arguments are objects and lists of objects. Easy to
# confuse: an order against a quote, and a return against a correction of stock.
x-order: &order {type: integer, description: The order's number.}
x-sku: &sku {type: string, description: Product code.}
x-items: &items
  type: array
  description: One entry per product.
  items:
    type: object
    properties:
      sku: *sku
      quantity: {type: integer, description: Units.}
    required: [sku, quantity]
x-address: &address
  type: object
  description: Where the parcel goes.
  properties:
    postcode: {type: string, description: As written.}
    country: {type: string, description: Two-letter ISO code.}
  required: [postcode, country]

tools:
  - name: search_products
    description: Find products in the shop's catalogue. Not for orders.
    parameters:
      type: object
      properties:
        filter:
          type: object
          description: What products must match.
          properties:
            category: {type: string, enum: [kitchen, garden, toys], description: Department.}
            price:
              type: object
              description: In euros. Omit a bound that is not given.
              properties:
                min: {type: number, description: Lowest.}
                max: {type: number, description: Highest.}
          required: [category]
        sort:
          type: string
          enum: [relevance, price_asc, price_desc, rating]
          default: relevance
          description: Order of results.
      required: [filter]

  - name: get_order
    description: Show an order's contents and delivery progress. Changes nothing.
    parameters:
      type: object
      properties:
        order_id: *order
      required: [order_id]

  - name: create_order
    description: Place a new order. Not for asking what delivery would cost.
    parameters:
      type: object
      properties:
        items: *items
        address: *address
        speed:
          type: string
          enum: [standard, express, overnight]
          default: standard
          description: Delivery service.
      required: [items, address]

  - name: quote_shipping
    description: Price the delivery of a parcel. Orders nothing.
    parameters:
      type: object
      properties:
        weight_kg: {type: number, description: Weight in kilograms.}
        address: *address
      required: [weight_kg, address]

  - name: redirect_order
    description: Send an existing order to another address.
    parameters:
      type: object
      properties:
        order_id: *order
        address: *address
      required: [order_id, address]

  - name: return_items
    description: Take back and refund items from a customer's order.
    parameters:
      type: object
      properties:
        order_id: *order
        items: *items
        reason: {type: string, enum: [damaged, wrong_item, unwanted], description: Why.}
      required: [order_id, items, reason]

  - name: adjust_stock
    description: Correct the warehouse count of one product. Not for customers' returns.
    parameters:
      type: object
      properties:
        sku: *sku
        change:
          type: object
          description: The correction.
          properties:
            op: {type: string, enum: [add, remove, set], description: What to do to the count.}
            units: {type: integer, description: Never negative.}
          required: [op, units]
      required: [sku, change]

  - name: create_coupon
    description: Create a discount code for the shop.
    parameters:
      type: object
      properties:
        code: {type: string, description: What customers type.}
        discount:
          type: object
          description: What it takes off.
          properties:
            kind: {type: string, enum: [percent, fixed], description: A share or a sum.}
            amount: {type: number, description: "Out of 100, or in euros."}
          required: [kind, amount]
        expires: {type: string, format: date, description: Last valid day. Omit for never.}
      required: [code, discount]

rewrites:
  vague:
    search_products:
      description: Looks things up.
      parameters:
        filter:
          description: Options.
          properties:
            category: {description: The kind.}
            price:
              description: Numbers.
              properties: {min: {description: A number.}, max: {description: A number.}}
        sort: {description: The mode.}
    get_order:
      description: Order tool.
      parameters: {order_id: {description: Which one.}}
    create_order:
      description: Handles orders.
      parameters:
        items: &vague_items
          description: The things.
          items:
            properties: {sku: {description: Which one.}, quantity: {description: A number.}}
        address: &vague_address
          description: Where.
          properties: {postcode: {description: A code.}, country: {description: The place.}}
        speed: {description: The option.}
    quote_shipping:
      description: Handles shipping.
      parameters: {weight_kg: {description: A number.}, address: *vague_address}
    redirect_order:
      description: Updates things.
      parameters: {order_id: {description: Which one.}, address: *vague_address}
    return_items:
      description: Handles items.
      parameters:
        order_id: {description: Which one.}
        items: *vague_items
        reason: {description: Details.}
    adjust_stock:
      description: Manages products.
      parameters:
        sku: {description: Which one.}
        change:
          description: The data.
          properties: {op: {description: The kind.}, units: {description: A number.}}
    create_coupon:
      description: Marketing tool.
      parameters:
        code: {description: Text.}
        discount:
          description: The data.
          properties: {kind: {description: The option.}, amount: {description: A number.}}
        expires: {description: When.}
