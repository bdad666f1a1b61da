description: The back office of an online shop, with objects and lists of objects as arguments.
labelled_by: model-labelled (a language model wrote the questions and the expected calls)
tools: ../tool_defs/shop.yaml
system: >-
  You run the back office of an online shop. Today is Monday 2027-03-01. Act on a clear request at
  once, without checking or confirming, and make all the calls it needs together. If a required
  detail is missing, ask for it.

x-any-price: &any_price {$optional: {min: {$optional: 0}}}

cases:
  # An object in an object. A lower bound of 0 is the same as none.
  - id: search-category
    question: Show me what we sell for the garden.
    tags: [search]
    expect: {tool: search_products, args: {filter: {category: garden, price: *any_price}}}
  - id: search-at-most
    question: Which toys cost at most 20 euros?
    tags: [search]
    expect:
      tool: search_products
      args: {filter: {category: toys, price: {min: {$optional: 0}, max: 20}}}
  - id: search-between
    question: List kitchen products between 15 and 40 euros.
    tags: [search]
    expect: {tool: search_products, args: {filter: {category: kitchen, price: {min: 15, max: 40}}}}
  - id: search-at-least-dearest
    question: Garden products from 100 euros up, most expensive first.
    tags: [search, enums]
    expect:
      tool: search_products
      args: {filter: {category: garden, price: {min: 100}}, sort: price_desc}
  - id: search-best-reviewed
    question: What are our best-reviewed things for cooking?
    tags: [search, enums]
    expect:
      tool: search_products
      args: {filter: {category: kitchen, price: *any_price}, sort: rating}
  - id: search-under-cheapest
    question: Toys under 10 euros, cheapest first.
    tags: [search, enums]
    expect:
      tool: search_products
      args:
        filter: {category: toys, price: {min: {$optional: 0}, max: {$range: [9.99, 10]}}}
        sort: price_asc

  # Looking at an order
  - id: order-where
    question: Where is order 48213?
    tags: [orders]
    expect: {tool: get_order, args: {order_id: 48213}}
  - id: order-contents
    question: "What was in order #7702?"
    tags: [orders]
    expect: {tool: get_order, args: {order_id: 7702}}
  - id: order-before-returning
    question: The customer may return part of order 3160 but has not decided. Has it been delivered?
    tags: [orders, confusable, forbid]
    forbid: [return_items]
    expect: {tool: get_order, args: {order_id: 3160}}

  # Lists of objects
  - id: create-one-line
    question: Order 2 of MUG-11 to postcode 10115, country DE.
    tags: [orders]
    expect:
      tool: create_order
      args:
        items: [{sku: MUG-11, quantity: 2}]
        address: {postcode: "10115", country: DE}
        speed: standard
  - id: create-two-lines
    question: Place an order for one PAN-28 and four CUP-03, going to 75011 in France.
    tags: [orders]
    expect:
      tool: create_order
      args:
        items: {$unordered: [{sku: PAN-28, quantity: 1}, {sku: CUP-03, quantity: 4}]}
        address: {postcode: "75011", country: FR}
  - id: create-express
    question: Send a dozen PEG-50 by express to 28004, Spain.
    tags: [orders, enums]
    expect:
      tool: create_order
      args:
        items: [{sku: PEG-50, quantity: 12}]
        address: {postcode: "28004", country: ES}
        speed: express
  - id: create-leading-zero
    question: A customer at ZIP code 02134 in the United States wants one KITE-7. Ship it overnight.
    tags: [orders, enums]
    expect:
      tool: create_order
      args:
        items: [{sku: KITE-7, quantity: 1}]
        address: {postcode: "02134", country: US}
        speed: overnight
  - id: create-three-each
    question: New order for 0150 in Norway, three each of POT-10, POT-20 and POT-30.
    tags: [orders]
    expect:
      tool: create_order
      args:
        items:
          $unordered:
            - {sku: POT-10, quantity: 3}
            - {sku: POT-20, quantity: 3}
            - {sku: POT-30, quantity: 3}
        address: {postcode: "0150", country: "NO"}
  - id: create-correction
    question: Order 5 of HOSE-15, no, make that 6, for 1010 in Austria.
    tags: [orders]
    expect:
      tool: create_order
      args: {items: [{sku: HOSE-15, quantity: 6}], address: {postcode: "1010", country: AT}}

  # Quotes and addresses
  - id: quote-plain
    question: What would it cost to send 3 kg to 20121 in Italy?
    tags: [shipping]
    expect: {tool: quote_shipping, args: {weight_kg: 3, address: {postcode: "20121", country: IT}}}
  - id: quote-grams
    question: Price the delivery of a 750 gram parcel to 8001, Switzerland.
    tags: [shipping, units]
    expect:
      tool: quote_shipping
      args: {weight_kg: 0.75, address: {postcode: "8001", country: CH}}
  - id: quote-pounds
    question: How much is shipping for a 10 lb box to 60614 in the USA?
    tags: [shipping, units]
    expect:
      tool: quote_shipping
      args:
        weight_kg: {$approx: 4.54, $tolerance: 0.05}
        address: {postcode: "60614", country: US}
  - id: quote-not-order
    question: Do not order yet. Two PAN-28 weigh 2.4 kg in all; what is delivery to 1000 in Belgium?
    tags: [shipping, confusable, forbid]
    forbid: [create_order]
    expect: {tool: quote_shipping, args: {weight_kg: 2.4, address: {postcode: "1000", country: BE}}}
  - id: redirect-plain
    question: Change the address of order 9054 to 50667, Germany.
    tags: [shipping]
    expect:
      tool: redirect_order
      args: {order_id: 9054, address: {postcode: "50667", country: DE}}
  - id: redirect-moved
    question: The buyer of order 6618 has moved from 69002 in France to LS1 4AP in the United Kingdom. Send it there.
    tags: [shipping, confusable]
    expect:
      tool: redirect_order
      args: {order_id: 6618, address: {postcode: {$regex: "LS1 ?4AP"}, country: GB}}

  # Returns against stock
  - id: return-broken
    question: Two MUG-11 from order 5120 arrived smashed. Refund them.
    tags: [returns, enums]
    expect:
      tool: return_items
      args: {order_id: 5120, items: [{sku: MUG-11, quantity: 2}], reason: damaged}
  - id: return-changed-mind
    question: The customer of order 8841 changed their mind and is sending back one KITE-7 and two BALL-2.
    tags: [returns, enums]
    expect:
      tool: return_items
      args:
        order_id: 8841
        items: {$unordered: [{sku: KITE-7, quantity: 1}, {sku: BALL-2, quantity: 2}]}
        reason: unwanted
  - id: return-mispicked
    question: Take back the one RAKE-4 on order 2307. It is not the product they asked for.
    tags: [returns, enums]
    expect:
      tool: return_items
      args: {order_id: 2307, items: [{sku: RAKE-4, quantity: 1}], reason: wrong_item}
  - id: stock-delivery
    question: The supplier has just delivered 200 more CUP-03. Update the count.
    tags: [stock, enums]
    expect: {tool: adjust_stock, args: {sku: CUP-03, change: {op: add, units: 200}}}
  - id: stock-breakage
    question: We dropped a pallet in the warehouse and 14 POT-20 are damaged. Write them off.
    tags: [stock, enums, confusable]
    expect: {tool: adjust_stock, args: {sku: POT-20, change: {op: remove, units: 14}}}
  - id: stock-recount
    question: I counted the shelf and there are exactly 37 BALL-2. Make the system agree.
    tags: [stock, enums]
    expect: {tool: adjust_stock, args: {sku: BALL-2, change: {op: set, units: 37}}}
  - id: stock-none-left
    question: There is not a single HOSE-15 left in the warehouse. Fix the count.
    tags: [stock, enums]
    expect: {tool: adjust_stock, args: {sku: HOSE-15, change: {op: set, units: 0}}}

  # Coupons
  - id: coupon-percent
    question: Create the code SPRING for 15% off.
    tags: [coupons, enums]
    expect:
      tool: create_coupon
      args: {code: SPRING, discount: {kind: percent, amount: 15}, expires: {$absent: true}}
  - id: coupon-euros
    question: Make a coupon WELCOME worth 5 euros, valid up to and including 30 June.
    tags: [coupons, enums, dates]
    expect:
      tool: create_coupon
      args: {code: WELCOME, discount: {kind: fixed, amount: 5}, expires: 2027-06-30}
  - id: coupon-half-price
    question: Set up FLASH for half price. The last day of this month is its last day.
    tags: [coupons, enums, dates]
    expect:
      tool: create_coupon
      args: {code: FLASH, discount: {kind: percent, amount: 50}, expires: 2027-03-31}

  # Several calls at once
  - id: two-orders
    question: Look up orders 1204 and 1209.
    tags: [parallel, orders]
    expect:
      - {tool: get_order, args: {order_id: 1204}}
      - {tool: get_order, args: {order_id: 1209}}
  - id: two-quotes
    question: Quote a 2 kg parcel to 2100 in Denmark, and the same parcel to 00100 in Finland.
    tags: [parallel, shipping]
    expect:
      - {tool: quote_shipping, args: {weight_kg: 2, address: {postcode: "2100", country: DK}}}
      - {tool: quote_shipping, args: {weight_kg: 2, address: {postcode: "00100", country: FI}}}
  - id: two-stock-changes
    question: Add 30 to the stock of PEG-50 and take 8 off RAKE-4.
    tags: [parallel, stock, enums]
    expect:
      - {tool: adjust_stock, args: {sku: PEG-50, change: {op: add, units: 30}}}
      - {tool: adjust_stock, args: {sku: RAKE-4, change: {op: remove, units: 8}}}
  - id: return-and-coupon
    question: Refund one cracked PAN-28 on order 4475, and create the code SORRY for 10 euros off.
    tags: [parallel, returns, coupons, enums]
    expect:
      - tool: return_items
        args: {order_id: 4475, items: [{sku: PAN-28, quantity: 1}], reason: damaged}
      - {tool: create_coupon, args: {code: SORRY, discount: {kind: fixed, amount: 10}}}

  # No call
  - id: thanks
    question: Great, that's all for today.
    tags: [no-call]
    expect: []
  - id: general-knowledge
    question: What do the letters SKU stand for?
    tags: [no-call]
    expect: []
  - id: slogan
    question: Think of a cheerful slogan for our shop.
    tags: [no-call]
    expect: []
  - id: only-telling
    question: The customer of order 6001 rang to say how pleased they are. Nothing to do or look up.
    tags: [no-call, confusable]
    expect: []

  # A required detail is missing, so the right reply is a question.
  - id: missing-address
    question: Order three MUG-11 for a new customer.
    tags: [missing-information]
    expect: []
  - id: missing-weight
    question: What does it cost to send a parcel to 10115 in Germany?
    tags: [missing-information]
    expect: []
  - id: missing-discount
    question: Create a coupon called SUMMER.
    tags: [missing-information]
    expect: []
  - id: missing-new-address
    question: Order 7345 has to go to a different address.
    tags: [missing-information]
    expect_any: [[], [{tool: get_order, args: {order_id: 7345}}]]

  # Other languages
  - id: spanish-order
    question: Haz un pedido de cuatro CUP-03 para el código postal 41001, en España.
    tags: [non-english, orders]
    expect:
      tool: create_order
      args: {items: [{sku: CUP-03, quantity: 4}], address: {postcode: "41001", country: ES}}
  - id: german-quote
    question: Was kostet der Versand von 1,5 kg an die Postleitzahl 5020 in Österreich?
    tags: [non-english, shipping, units]
    expect: {tool: quote_shipping, args: {weight_kg: 1.5, address: {postcode: "5020", country: AT}}}
  - id: portuguese-return
    question: Dois POT-10 do pedido 3928 chegaram quebrados. Faça o reembolso.
    tags: [non-english, returns, enums]
    expect:
      tool: return_items
      args: {order_id: 3928, items: [{sku: POT-10, quantity: 2}], reason: damaged}
  - id: chinese-stock
    question: 请把 KITE-7 的库存增加 25 件。
    tags: [non-english, stock, enums]
    expect: {tool: adjust_stock, args: {sku: KITE-7, change: {op: add, units: 25}}}
  - id: korean-coupon
    question: 20% 할인 쿠폰을 만들어 주세요. 코드는 HELLO입니다.
    tags: [non-english, coupons, enums]
    expect: {tool: create_coupon, args: {code: HELLO, discount: {kind: percent, amount: 20}}}

  # Conversations and first steps
  - id: history-order-after-quote
    tags: [history, orders, enums]
    history:
      - user: What is delivery for 1 kg to 80331 in Germany?
      - assistant: Let me price it.
        calls:
          - {tool: quote_shipping, args: {weight_kg: 1, address: {postcode: "80331", country: DE}}}
      - tool: {standard: 4.9, express: 9.9, overnight: 19.9}
      - assistant: Standard is 4.90 euros, express 9.90 and overnight 19.90.
    question: Order two BALL-2 to that address with the 9.90 service.
    expect:
      tool: create_order
      args:
        items: [{sku: BALL-2, quantity: 2}]
        address: {postcode: "80331", country: DE}
        speed: express
  - id: history-supplies-discount
    tags: [history, coupons, enums]
    history:
      - user: Create a coupon called AUTUMN.
      - assistant: How much should it take off?
    question: Eight euros.
    expect: {tool: create_coupon, args: {code: AUTUMN, discount: {kind: fixed, amount: 8}}}
  - id: look-up-then-return
    question: Everything in order 9917 arrived broken. See what was in it and refund it all.
    tags: [allow, forbid, returns, enums]
    allow: {get_order: {order_id: 9917, status: delivered, items: [{sku: POT-30, quantity: 5}]}}
    forbid: [adjust_stock]
    expect:
      tool: return_items
      args: {order_id: 9917, items: [{sku: POT-30, quantity: 5}], reason: damaged}
