tools: ../openapi.yaml
cases:
  - question: Where is order 7?
    expect: {tool: get_order, args: {order_id: 7}}
