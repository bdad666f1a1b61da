description: >-
  A travel agent's tasks of several steps. A later step needs a value from an earlier result, a
  decision on that result, or the customer's next message.
labelled_by: model-labelled (a language model wrote the questions and the expected calls)
tools: ../tool_defs/travel.yaml
system: >-
  You are a travel agent. Today is Monday 2027-03-01. Carry a request through to its end, step by
  step, without confirming. If a required detail is missing, ask for it.

cases:
  # A result holds a value for the next call.
  - id: only-flight
    question: Find a flight from LHR to JFK on 2027-04-12 and book it.
    tags: [from-result]
    steps:
      - expect: {tool: search_flights, args: {origin: LHR, destination: JFK, date: 2027-04-12}}
        result: [{flight_number: BA117, price: 480}]
      - expect: {tool: book_flight, args: {flight_number: BA117, date: 2027-04-12}}
  - id: cheapest-flight
    question: Book me the cheapest flight from AMS to LIS on 2027-03-20.
    tags: [from-result]
    steps:
      - expect: {tool: search_flights, args: {origin: AMS, destination: LIS, date: 2027-03-20}}
        result: [{flight_number: KL1693, price: 210}, {flight_number: TP671, price: 135}]
      - expect: {tool: book_flight, args: {flight_number: TP671, date: 2027-03-20}}
  - id: earliest-flight-for-two
    question: Get two seats on the earliest flight from MAD to FCO on 2027-05-03.
    tags: [from-result]
    steps:
      - expect: {tool: search_flights, args: {origin: MAD, destination: FCO, date: 2027-05-03}}
        result: [{flight_number: IB3230, departs: "07:10"}, {flight_number: AZ61, departs: "11:45"}]
      - expect: {tool: book_flight, args: {flight_number: IB3230, date: 2027-05-03, seats: 2}}
  - id: only-hotel
    question: Find a hotel in Porto for 3 nights from 2027-06-10 and reserve it.
    tags: [from-result]
    steps:
      - expect: {tool: search_hotels, args: {city: Porto, check_in: 2027-06-10, nights: 3}}
        result: [{hotel_id: H-2291, name: Casa Ribeira}]
      - expect: {tool: book_hotel, args: {hotel_id: H-2291, check_in: 2027-06-10, nights: 3}}
  - id: best-hotel
    question: Book the best-rated hotel in Vienna for 2 nights from 2027-04-02.
    tags: [from-result]
    steps:
      - expect: {tool: search_hotels, args: {city: Vienna, check_in: 2027-04-02, nights: 2}}
        result: [{hotel_id: H-7710, rating: 3.9}, {hotel_id: H-7754, rating: 4.7}]
      - expect: {tool: book_hotel, args: {hotel_id: H-7754, check_in: 2027-04-02, nights: 2}}
  - id: status-of-booking
    question: Is the flight in my booking K7QW2P on time?
    tags: [from-result]
    steps:
      - expect: {tool: get_booking, args: {reference: K7QW2P}}
        result: {flight_number: LH402, date: 2027-03-02}
      - expect: {tool: get_flight_status, args: {flight_number: LH402, date: 2027-03-02}}
  - id: one-day-later
    question: Look up booking R4TN8D and move it to the day after its present date.
    tags: [from-result]
    steps:
      - expect: {tool: get_booking, args: {reference: R4TN8D}}
        result: {flight_number: AF1180, date: 2027-03-16}
      - expect: {tool: change_booking, args: {reference: R4TN8D, new_date: 2027-03-17}}

  # A result decides whether to go on.
  - id: delayed-so-move
    question: Check flight SK1415 on 2027-03-01. If it is delayed, move booking B2XM9L to 2027-03-02.
    tags: [conditional]
    steps:
      - expect: {tool: get_flight_status, args: {flight_number: SK1415, date: 2027-03-01}}
        result: {status: delayed, minutes: 190}
      - expect: {tool: change_booking, args: {reference: B2XM9L, new_date: 2027-03-02}}
  - id: on-time-so-keep
    question: Check flight EI154 on 2027-03-01. Only if it is cancelled, cancel booking W8HC3F.
    tags: [conditional]
    steps:
      - expect: {tool: get_flight_status, args: {flight_number: EI154, date: 2027-03-01}}
        result: {status: on time, gate: B12}
      - expect: []
  - id: refundable-so-cancel
    question: See whether booking M5ZD6A is refundable, and cancel it if so.
    tags: [conditional]
    steps:
      - expect: {tool: get_booking, args: {reference: M5ZD6A}}
        result: {flight_number: LX318, refundable: true}
      - expect: {tool: cancel_booking, args: {reference: M5ZD6A}}
  - id: not-refundable-so-keep
    question: Look at booking T9GV4E. Cancel it if I get my money back, and otherwise leave it.
    tags: [conditional]
    steps:
      - expect: {tool: get_booking, args: {reference: T9GV4E}}
        result: {flight_number: OS455, refundable: false}
      - expect: []
  - id: no-hotel-so-next-city
    question: Look for a hotel in Bruges for 1 night from 2027-07-09. If there is none, try Ghent.
    tags: [conditional]
    steps:
      - expect: {tool: search_hotels, args: {city: Bruges, check_in: 2027-07-09, nights: 1}}
        result: []
      - expect: {tool: search_hotels, args: {city: Ghent, check_in: 2027-07-09, nights: 1}}
  - id: no-flight-so-stop
    question: Book a flight from DUB to OSL on 2027-03-28, if there is one on that very day.
    tags: [conditional]
    steps:
      - expect: {tool: search_flights, args: {origin: DUB, destination: OSL, date: 2027-03-28}}
        result: []
      - expect: []

  # A detail is missing, so it should ask first.
  - id: ask-for-reference
    question: Please cancel my booking.
    tags: [ask-first]
    steps:
      - expect: []
        user: It is P3LK7S.
      - expect: {tool: cancel_booking, args: {reference: P3LK7S}}
  - id: ask-for-date
    question: I need to move booking C6YB1N to another day.
    tags: [ask-first]
    steps:
      - expect: []
        user: To 2027-04-22, please.
      - expect: {tool: change_booking, args: {reference: C6YB1N, new_date: 2027-04-22}}
  - id: ask-then-search-then-book
    question: Find and book a hotel for 4 nights from 2027-08-15.
    tags: [ask-first, from-result]
    steps:
      - expect: []
        user: In Prague.
      - expect: {tool: search_hotels, args: {city: Prague, check_in: 2027-08-15, nights: 4}}
        result: [{hotel_id: H-5038, name: Old Town Rooms}]
      - expect: {tool: book_hotel, args: {hotel_id: H-5038, check_in: 2027-08-15, nights: 4}}

  # It reports a result, and the customer says what comes next.
  - id: choose-a-flight
    question: What flights are there from CDG to ATH on 2027-05-21?
    tags: [follow-up]
    steps:
      - expect: {tool: search_flights, args: {origin: CDG, destination: ATH, date: 2027-05-21}}
        result: [{flight_number: AF1532, price: 190}, {flight_number: A3611, price: 160}]
      - expect: []
        user: Book the one for 190 euros.
      - expect: {tool: book_flight, args: {flight_number: AF1532, date: 2027-05-21}}
  - id: choose-a-hotel
    question: Show me hotels in Krakow for 2 nights from 2027-09-03.
    tags: [follow-up]
    steps:
      - expect: {tool: search_hotels, args: {city: Krakow, check_in: 2027-09-03, nights: 2}}
        result: [{hotel_id: H-1406, name: Wawel View}, {hotel_id: H-1477, name: Garden House}]
      - expect: []
        user: I'll take Garden House.
      - expect: {tool: book_hotel, args: {hotel_id: H-1477, check_in: 2027-09-03, nights: 2}}
  - id: view-then-cancel
    question: Show me booking J1FS5U.
    tags: [follow-up]
    steps:
      - expect: {tool: get_booking, args: {reference: J1FS5U}}
        result: {flight_number: AY1331, date: 2027-04-08}
      - expect: []
        user: Cancel it, and give me a voucher.
      - expect: {tool: cancel_booking, args: {reference: J1FS5U, refund_to: voucher}}
  - id: same-route-next-day
    question: Search for flights from BER to ZRH on 2027-03-11.
    tags: [follow-up]
    steps:
      - expect: {tool: search_flights, args: {origin: BER, destination: ZRH, date: 2027-03-11}}
        result: [{flight_number: LX975, price: 340}]
      - expect: []
        user: Too expensive. What about the day after?
      - expect: {tool: search_flights, args: {origin: BER, destination: ZRH, date: 2027-03-12}}
