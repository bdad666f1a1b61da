openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /orders/{order_id}:
    get:
      operationId: get_order
      summary: Look up one order by its number.
      parameters: [{name: order_id, in: path, required: true, schema: {type: integer}}]
