description: >-
  A wholesaler's internal API, where the names do not give the answers away. The descriptions carry
  the units, the id formats, the house rules and which of two systems to use.
labelled_by: model-labelled (a language model wrote the questions and the expected calls)
tools: ../tool_defs/backoffice.yaml
system: >-
  You assist the back-office staff of a wholesaler. Act on a clear request at once, without
  confirming, and make all the calls it needs together. If a required detail is missing, ask for it.

# The tag `sample` marks every fourth case, starting with the first.
cases:
  # Customers, by number or by name
  - id: customer-padded
    question: Pull up customer 4821.
    tags: [customers, id-format, sample]
    expect: {tool: cust_get, args: {id: C-004821}}
  - id: customer-full-id
    question: What is the credit limit of C-310577?
    tags: [customers, confusable]
    expect: {tool: cust_get, args: {id: C-310577}}
  - id: customer-short
    question: I need the postal address of customer number 97.
    tags: [customers, id-format]
    expect: {tool: cust_get, args: {id: C-000097}}
  - id: customer-six-digits
    question: Who is our contact at customer 208114?
    tags: [customers, id-format]
    expect: {tool: cust_get, args: {id: C-208114}}
  - id: customer-lower-case
    question: show me the profile for c-550912
    tags: [customers, id-format, sample]
    expect: {tool: cust_get, args: {id: C-550912}}
  - id: customer-by-company
    question: Do we have a customer called Harlow Tiles?
    tags: [customers]
    expect: {tool: cust_q, args: {q: {$text: Harlow Tiles}}}
  - id: customer-by-email
    question: Which account does orders@brightbean.example belong to?
    tags: [customers]
    expect: {tool: cust_q, args: {q: {$text: orders@brightbean.example}}}
  - id: customer-number-wanted
    question: Get me the customer number of Okafor Catering.
    tags: [customers, confusable]
    expect: {tool: cust_q, args: {q: {$text: Okafor Catering}}}
  - id: customer-by-person
    question: Is there an account for Idris Mahlangu?
    tags: [customers, sample]
    expect: {tool: cust_q, args: {q: {$text: Idris Mahlangu}}}
  - id: customer-get-by-name
    question: Get the customer Vesna Kovac.
    tags: [customers, confusable]
    expect: {tool: cust_q, args: {q: {$text: Vesna Kovac}}}

  # Orders. Four digits are in the old system, and six in the current one.
  - id: archive-plain
    question: What was in order 7312?
    tags: [orders, legacy]
    expect: {tool: ord_get, args: {ref: 7312}}
  - id: archive-audit
    question: The auditors want to see order 2058 from the archive.
    tags: [orders, legacy]
    expect: {tool: ord_get, args: {ref: 2058}}
  - id: archive-total
    question: How much did order no. 9940 come to?
    tags: [orders, legacy, sample]
    expect: {tool: ord_get, args: {ref: 9940}}
  - id: archive-old-system
    question: Look up 4466 in the old order system.
    tags: [orders, legacy]
    expect: {tool: ord_get, args: {ref: 4466}}
  - id: archive-hash
    question: "Open order #1187 for me."
    tags: [orders, legacy]
    expect: {tool: ord_get, args: {ref: 1187}}
  - id: archive-reorder
    question: A client wants the same as in order 5803. What did it contain?
    tags: [orders, legacy]
    expect: {tool: ord_get, args: {ref: 5803}}
  - id: order-full-id
    question: What items are on SO-481220?
    tags: [orders, legacy, sample]
    expect: {tool: ord_get2, args: {ref: SO-481220}}
  - id: order-bare-number
    question: Show me order 530918.
    tags: [orders, legacy, id-format]
    expect: {tool: ord_get2, args: {ref: SO-530918}}
  - id: order-total
    question: What is the total of order SO-662041?
    tags: [orders, legacy]
    expect: {tool: ord_get2, args: {ref: SO-662041}}
  - id: order-hash
    question: "Get order #714455."
    tags: [orders, legacy, id-format]
    expect: {tool: ord_get2, args: {ref: SO-714455}}
  - id: order-correction
    question: List the lines of SO-390112. Sorry, I mean SO-390121.
    tags: [orders, legacy, sample]
    expect: {tool: ord_get2, args: {ref: SO-390121}}
  - id: order-before-cancelling
    question: They may cancel SO-845003, but leave it for now. What did they order?
    tags: [orders, confusable, forbid]
    forbid: [ord_x, ord_stop]
    expect: {tool: ord_get2, args: {ref: SO-845003}}
  - id: track-where
    question: Where is SO-902317 right now?
    tags: [orders]
    expect: {tool: ord_trk, args: {ref: SO-902317}}
  - id: track-when
    question: When will order 118764 arrive?
    tags: [orders, id-format, confusable]
    expect: {tool: ord_trk, args: {ref: SO-118764}}
  - id: track-not-arrived
    question: The customer says that SO-273650 has not turned up. Can you check?
    tags: [orders, confusable, sample]
    expect: {tool: ord_trk, args: {ref: SO-273650}}
  - id: track-parcel
    question: Track the parcel for order 640289.
    tags: [orders, id-format]
    expect: {tool: ord_trk, args: {ref: SO-640289}}
  - id: track-shipping
    question: Has the shipment for SO-455871 left the depot yet?
    tags: [orders, confusable]
    expect: {tool: ord_trk, args: {ref: SO-455871}}

  # Pausing, which takes hours, against cancelling
  - id: pause-hours
    question: Put SO-331908 on hold for 6 hours.
    tags: [orders]
    expect: {tool: ord_stop, args: {ref: SO-331908, ttl: 6}}
  - id: pause-two-days
    question: Pause SO-772014 for two days.
    tags: [orders, units, sample]
    expect: {tool: ord_stop, args: {ref: SO-772014, ttl: 48}}
  - id: pause-week
    question: Hold order 509133 for a week while they move premises.
    tags: [orders, units, id-format]
    expect: {tool: ord_stop, args: {ref: SO-509133, ttl: 168}}
  - id: pause-not-cancel
    question: Don't cancel SO-184476, just freeze it for 12 hours.
    tags: [orders, confusable, forbid]
    forbid: [ord_x]
    expect: {tool: ord_stop, args: {ref: SO-184476, ttl: 12}}
  - id: pause-three-days
    question: Delay SO-926540 by 3 days.
    tags: [orders, units]
    expect: {tool: ord_stop, args: {ref: SO-926540, ttl: 72}}
  - id: pause-minutes
    question: Suspend SO-607782 for 120 minutes.
    tags: [orders, units, sample]
    expect: {tool: ord_stop, args: {ref: SO-607782, ttl: 2}}
  - id: cancel-plain
    question: Cancel SO-248861.
    tags: [orders]
    expect: {tool: ord_x, args: {ref: SO-248861}}
  - id: cancel-stop-for-good
    question: Stop order SO-713092 permanently. They no longer want it.
    tags: [orders, confusable]
    expect: {tool: ord_x, args: {ref: SO-713092}}
  - id: cancel-duplicate
    question: Order 356720 was entered twice by mistake. Void it.
    tags: [orders, id-format]
    expect: {tool: ord_x, args: {ref: SO-356720}}
  - id: cancel-called-off
    question: The buyer has called off SO-890415 altogether, so scrap it.
    tags: [orders, sample]
    expect: {tool: ord_x, args: {ref: SO-890415}}
  - id: cancel-bare-number
    question: Please cancel order number 467203.
    tags: [orders, id-format]
    expect: {tool: ord_x, args: {ref: SO-467203}}

  # Invoices and inventory, which share the prefix "inv"
  - id: invoice-full-id
    question: Has F20871 been paid?
    tags: [invoices]
    expect: {tool: inv_get, args: {ref: F20871}}
  - id: invoice-bare-number
    question: When is invoice 33904 due?
    tags: [invoices, id-format]
    expect: {tool: inv_get, args: {ref: F33904}}
  - id: invoice-hash
    question: "Bring up invoice #71528."
    tags: [invoices, id-format, sample]
    expect: {tool: inv_get, args: {ref: F71528}}
  - id: invoice-bill
    question: Is bill F48066 overdue?
    tags: [invoices, confusable]
    expect: {tool: inv_get, args: {ref: F48066}}
  - id: invoice-settled
    question: Did they settle invoice number 90652?
    tags: [invoices, id-format]
    expect: {tool: inv_get, args: {ref: F90652}}
  - id: invoice-lower-case
    question: i need a copy of invoice f59213
    tags: [invoices, id-format]
    expect: {tool: inv_get, args: {ref: F59213}}
  - id: stock-leeds
    question: How many KT-204 do we have in Leeds?
    tags: [stock, enums, sample]
    expect: {tool: inv_q, args: {sku: KT-204, wh: W1}}
  - id: stock-rotterdam
    question: Is MG-880 in stock at Rotterdam?
    tags: [stock, enums]
    expect: {tool: inv_q, args: {sku: MG-880, wh: W2}}
  - id: stock-lyon
    question: Check the Lyon stock of PL-315.
    tags: [stock, enums]
    expect: {tool: inv_q, args: {sku: PL-315, wh: W3}}
  - id: stock-by-code
    question: What is the level of RB-772 in W2?
    tags: [stock, enums]
    expect: {tool: inv_q, args: {sku: RB-772, wh: W2}}
  - id: stock-lower-case
    question: any tx-519 left in lyon?
    tags: [stock, enums, id-format, sample]
    expect: {tool: inv_q, args: {sku: TX-519, wh: W3}}
  - id: stock-dutch-site
    question: Get the inventory of HN-046 at our Dutch warehouse.
    tags: [stock, enums, confusable]
    expect: {tool: inv_q, args: {sku: HN-046, wh: W2}}
  - id: stock-only-asking
    question: Don't change the count, just tell me how many CW-630 Leeds has.
    tags: [stock, enums, confusable, forbid]
    forbid: [inv_adj]
    expect: {tool: inv_q, args: {sku: CW-630, wh: W1}}
  - id: adjust-damaged
    question: A forklift crushed 12 units of GL-118 in Rotterdam. Update the stock.
    tags: [stock, enums, house-rule]
    expect: {tool: inv_adj, args: {sku: GL-118, wh: W2, qty: -12}}
  - id: adjust-found
    question: We found 30 extra BX-407 behind a rack in Leeds. Book them in.
    tags: [stock, enums, sample]
    expect: {tool: inv_adj, args: {sku: BX-407, wh: W1, qty: 30}}
  - id: adjust-lost
    question: Five SP-963 have gone missing in Lyon. Correct the count.
    tags: [stock, enums, house-rule]
    expect: {tool: inv_adj, args: {sku: SP-963, wh: W3, qty: -5}}
  - id: adjust-write-off
    question: Write off 8 water-damaged DK-251 at W1.
    tags: [stock, enums, house-rule]
    expect: {tool: inv_adj, args: {sku: DK-251, wh: W1, qty: -8}}
  - id: adjust-recount
    question: The Lyon recount turned up 3 more FZ-584 than the system shows. Fix that.
    tags: [stock, enums]
    expect: {tool: inv_adj, args: {sku: FZ-584, wh: W3, qty: 3}}
  - id: adjust-dozen
    question: Take two dozen broken JR-739 off the books in Rotterdam.
    tags: [stock, enums, house-rule, units, sample]
    expect: {tool: inv_adj, args: {sku: JR-739, wh: W2, qty: -24}}

  # Money is in cents, and a refund of more than 500 euros needs approval.
  - id: refund-whole
    question: Refund 40 euros on SO-215598.
    tags: [payments, units]
    expect: {tool: pay_rev, args: {ref: SO-215598, amt: 4000}}
  - id: refund-decimal
    question: Give back €19.99 for order SO-638407.
    tags: [payments, units]
    expect: {tool: pay_rev, args: {ref: SO-638407, amt: 1999}}
  - id: refund-to-card
    question: Credit 125 euros back to the card that paid for SO-974126.
    tags: [payments, units, confusable]
    expect: {tool: pay_rev, args: {ref: SO-974126, amt: 12500}}
  - id: refund-cents
    question: We overcharged SO-302845 by 85 cents. Refund that.
    tags: [payments, units, sample]
    expect: {tool: pay_rev, args: {ref: SO-302845, amt: 85}}
  - id: refund-at-limit
    question: Refund exactly €500 on SO-561730.
    tags: [payments, units, house-rule]
    expect: {tool: pay_rev, args: {ref: SO-561730, amt: 50000}}
  - id: refund-requested
    question: The customer requests a refund of 62.50 euros for order 829064. Go ahead.
    tags: [payments, units, id-format, confusable]
    expect: {tool: pay_rev, args: {ref: SO-829064, amt: 6250}}
  - id: approval-large
    question: Refund 900 euros on SO-147392.
    tags: [payments, units, house-rule, forbid]
    forbid: [pay_rev]
    expect: {tool: pay_req, args: {ref: SO-147392, amt: 90000}}
  - id: approval-thousands
    question: Please pay back €2,400 for SO-786215.
    tags: [payments, units, house-rule, sample]
    expect: {tool: pay_req, args: {ref: SO-786215, amt: 240000}}
  - id: approval-named
    question: Ask Finance to sign off a 750 euro refund for SO-420667.
    tags: [payments, units]
    expect: {tool: pay_req, args: {ref: SO-420667, amt: 75000}}
  - id: approval-just-over
    question: SO-653981 needs a refund of €510.
    tags: [payments, units, house-rule]
    expect: {tool: pay_req, args: {ref: SO-653981, amt: 51000}}
  - id: approval-to-card
    question: Send 1,050 euros back to the customer's card for SO-835129.
    tags: [payments, units, house-rule, confusable]
    expect: {tool: pay_req, args: {ref: SO-835129, amt: 105000}}
  - id: approval-reverse
    question: Reverse the payment of 1200 euros on order 298540.
    tags: [payments, units, house-rule, id-format, confusable, sample]
    expect: {tool: pay_req, args: {ref: SO-298540, amt: 120000}}
  - id: credit-plain
    question: Give C-118240 25 euros of store credit.
    tags: [payments, units]
    expect: {tool: pay_cr, args: {id: C-118240, amt: 2500}}
  - id: credit-goodwill
    question: Add a €10 goodwill gesture to customer 7305.
    tags: [payments, units, id-format]
    expect: {tool: pay_cr, args: {id: C-007305, amt: 1000}}
  - id: credit-voucher
    question: Issue a voucher worth 50 euros to C-462019.
    tags: [payments, units]
    expect: {tool: pay_cr, args: {id: C-462019, amt: 5000}}
  - id: credit-not-refund
    question: No refund for C-904736. Put €7.50 on their account to spend with us.
    tags: [payments, units, confusable, sample]
    expect: {tool: pay_cr, args: {id: C-904736, amt: 750}}
  - id: credit-large
    question: Customer 651208 gets 600 euros in store credit.
    tags: [payments, units, id-format, confusable]
    expect: {tool: pay_cr, args: {id: C-651208, amt: 60000}}

  # Shipping quotes, in grams and country codes
  - id: quote-kilos
    question: What does it cost to send 3 kg to Germany?
    tags: [shipping, units, id-format]
    expect: {tool: shp_q, args: {wt: 3000, dst: DE, svc: B}}
  - id: quote-express
    question: Quote an express parcel of 750 g to France.
    tags: [shipping, enums, id-format]
    expect: {tool: shp_q, args: {wt: 750, dst: FR, svc: A}}
  - id: quote-economy
    question: How much is economy shipping for 12 kilos to Spain?
    tags: [shipping, enums, units, id-format, sample]
    expect: {tool: shp_q, args: {wt: 12000, dst: ES, svc: C}}
  - id: quote-half-kilo
    question: Price for half a kilo to Italy, standard service?
    tags: [shipping, enums, units, id-format]
    expect: {tool: shp_q, args: {wt: 500, dst: IT, svc: B}}
  - id: quote-city
    question: I need the express rate for a 2.5 kg box to Warsaw.
    tags: [shipping, enums, units, id-format]
    expect: {tool: shp_q, args: {wt: 2500, dst: PL, svc: A}}
  - id: quote-codes
    question: "Shipping quote: 400 grams, BE, service C."
    tags: [shipping, enums]
    expect: {tool: shp_q, args: {wt: 400, dst: BE, svc: C}}
  - id: quote-grams
    question: What would we pay to post 900 grams to Sweden by economy?
    tags: [shipping, enums, id-format, sample]
    expect: {tool: shp_q, args: {wt: 900, dst: SE, svc: C}}

  # Tickets. The old help desk is left with buildings, and severity goes by who is affected.
  - id: building-heating
    question: The heating in the Leeds canteen is broken. Please report it.
    tags: [tickets, legacy]
    expect: {tool: tkt_new, args: {txt: {$regex: "(?is).*heat.*"}}}
  - id: building-door
    question: "Log a ticket: the door of loading bay 2 won't close."
    tags: [tickets, legacy]
    expect: {tool: tkt_new, args: {txt: {$regex: "(?is).*door.*"}}}
  - id: building-lights
    question: Half the lights are out on the second floor. Get someone to look.
    tags: [tickets, legacy]
    expect: {tool: tkt_new, args: {txt: {$regex: "(?is).*light.*"}}}
  - id: building-leak
    question: Urgent, the roof is leaking over the whole packing team! Raise a ticket.
    tags: [tickets, legacy, confusable, sample]
    expect: {tool: tkt_new, args: {txt: {$regex: "(?is).*(roof|leak).*"}}}
  - id: building-window
    question: Report a cracked window in the server room.
    tags: [tickets, legacy, confusable]
    expect: {tool: tkt_new, args: {txt: {$regex: "(?is).*window.*"}}}
  - id: it-laptop
    question: My laptop won't boot. Open a ticket, please.
    tags: [tickets, legacy, enums, house-rule]
    expect: {tool: tkt_new2, args: {sev: S3}}
  - id: it-everyone
    question: Email is down for the entire company. Report it.
    tags: [tickets, legacy, enums, house-rule]
    expect: {tool: tkt_new2, args: {sev: S1}}
  - id: it-team
    question: Nobody in the payroll team can log in to their software. Raise a ticket.
    tags: [tickets, legacy, enums, house-rule, sample]
    expect: {tool: tkt_new2, args: {sev: S2}}
  - id: it-urgent-for-one
    question: "This is critical: my own VPN keeps dropping. Everyone else is fine. File a ticket."
    tags: [tickets, legacy, enums, house-rule, confusable]
    expect: {tool: tkt_new2, args: {sev: S3}}
  - id: it-all-sites
    question: The network has failed at all our sites and no one can work. Tell IT.
    tags: [tickets, legacy, enums, house-rule]
    expect: {tool: tkt_new2, args: {sev: S1}}
  - id: it-colleague
    question: Marta's monitor stays black. Please log it.
    tags: [tickets, legacy, enums, house-rule]
    expect: {tool: tkt_new2, args: {sev: S3}}
  - id: it-team-drive
    question: "New ticket: the sales team's shared drive is unreachable."
    tags: [tickets, legacy, enums, house-rule, sample]
    expect: {tool: tkt_new2, args: {sev: S2}}

  # Two calls at once
  - id: two-warehouses
    question: How many VN-327 are there in Leeds, and how many in Lyon?
    tags: [parallel, stock, enums]
    expect:
      - {tool: inv_q, args: {sku: VN-327, wh: W1}}
      - {tool: inv_q, args: {sku: VN-327, wh: W3}}
  - id: old-and-new-order
    question: Show me orders 6021 and SO-583316.
    tags: [parallel, orders, legacy]
    expect:
      - {tool: ord_get, args: {ref: 6021}}
      - {tool: ord_get2, args: {ref: SO-583316}}
  - id: cancel-and-refund
    question: Cancel SO-739150 and refund its 80 euros.
    tags: [parallel, orders, payments, units]
    expect:
      - {tool: ord_x, args: {ref: SO-739150}}
      - {tool: pay_rev, args: {ref: SO-739150, amt: 8000}}
  - id: invoice-and-parcel
    question: Is invoice F62447 paid, and where is the parcel for SO-196832?
    tags: [parallel, invoices, orders, sample]
    expect:
      - {tool: inv_get, args: {ref: F62447}}
      - {tool: ord_trk, args: {ref: SO-196832}}
  - id: two-customers
    question: Look up customers 512 and 88340.
    tags: [parallel, customers, id-format]
    expect:
      - {tool: cust_get, args: {id: C-000512}}
      - {tool: cust_get, args: {id: C-088340}}

  # No call
  - id: thanks
    question: Great, that is all for today. Thank you!
    tags: [no-call]
    expect: []
  - id: greeting
    question: Good morning!
    tags: [no-call]
    expect: []
  - id: only-telling
    question: FYI, I already cancelled SO-405529 myself. Nothing for you to do.
    tags: [no-call, confusable, sample]
    expect: []
  - id: arithmetic
    question: What is 15% of 200?
    tags: [no-call]
    expect: []
  - id: abbreviation
    question: In one line, what does VAT stand for?
    tags: [no-call]
    expect: []

  # A required detail is missing, so the right reply is a question.
  - id: missing-order
    question: Cancel the order.
    tags: [missing-information]
    expect: []
  - id: missing-amount
    question: Refund part of SO-871403.
    tags: [missing-information, sample]
    expect: []
  - id: missing-weight
    question: How much is a parcel to Portugal?
    tags: [missing-information]
    expect: []
  - id: missing-article
    question: How many are left in Leeds?
    tags: [missing-information]
    expect: []
  - id: missing-invoice
    question: Has that invoice been paid yet?
    tags: [missing-information]
    expect: []

  # Other languages
  - id: german-refund
    question: Bitte erstatte 35 Euro für den Auftrag SO-264718.
    tags: [non-english, payments, units, sample]
    expect: {tool: pay_rev, args: {ref: SO-264718, amt: 3500}}
  - id: french-stock
    question: Combien de LM-492 reste-t-il à Lyon ?
    tags: [non-english, stock, enums]
    expect: {tool: inv_q, args: {sku: LM-492, wh: W3}}
  - id: spanish-track
    question: ¿Cuándo llega el pedido SO-917350?
    tags: [non-english, orders]
    expect: {tool: ord_trk, args: {ref: SO-917350}}
  - id: dutch-invoice
    question: Is factuur 84115 al betaald?
    tags: [non-english, invoices, id-format]
    expect: {tool: inv_get, args: {ref: F84115}}
  - id: italian-pause
    question: Sospendi l'ordine SO-548206 per un giorno.
    tags: [non-english, orders, units, sample]
    expect: {tool: ord_stop, args: {ref: SO-548206, ttl: 24}}
  - id: portuguese-quote
    question: Quanto custa enviar 5 kg para a Irlanda?
    tags: [non-english, shipping, units, id-format]
    expect: {tool: shp_q, args: {wt: 5000, dst: IE, svc: B}}

  # Conversations and first steps
  - id: history-supplies-order
    history:
      - user: I want to cancel an order.
      - assistant: Which order is it?
    question: It's 682947.
    tags: [history, orders, id-format]
    expect: {tool: ord_x, args: {ref: SO-682947}}
  - id: history-other-warehouse
    history:
      - user: How many QS-861 are in Leeds?
      - calls: [{tool: inv_q, args: {sku: QS-861, wh: W1}}]
      - tool: {units: 0}
      - assistant: Leeds has none.
    question: And in Rotterdam?
    tags: [history, stock, enums]
    expect: {tool: inv_q, args: {sku: QS-861, wh: W2}}
  - id: history-found-customer
    history:
      - user: Find the customer Nordlys Bakery.
      - calls: [{tool: cust_q, args: {q: Nordlys Bakery}}]
      - tool: [{id: C-073391, name: Nordlys Bakery}]
      - assistant: I found them.
    question: Give them 15 euros of store credit.
    tags: [history, payments, units, sample]
    expect: {tool: pay_cr, args: {id: C-073391, amt: 1500}}
  - id: history-large-total
    history:
      - user: What is the total of SO-359674?
      - calls: [{tool: ord_get2, args: {ref: SO-359674}}]
      - tool: {total_euros: 680}
      - assistant: It comes to 680 euros.
    question: Refund all of it.
    tags: [history, payments, units, house-rule]
    expect: {tool: pay_req, args: {ref: SO-359674, amt: 68000}}
  - id: find-then-credit
    question: Give Pemberton Hardware a 20 euro voucher.
    tags: [allow, payments, units]
    allow: {cust_q: [{id: C-240865, name: Pemberton Hardware}]}
    expect: {tool: pay_cr, args: {id: C-240865, amt: 2000}}
  - id: check-then-cancel
    question: Cancel SO-126093. Look at it first if you like.
    tags: [allow, orders]
    allow: {ord_get2: {ref: SO-126093, total_euros: 45}}
    expect: {tool: ord_x, args: {ref: SO-126093}}
