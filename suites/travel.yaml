description: A travel agent. Search against book against cancel, with airport codes and dates.
labelled_by: model-labelled (a language model wrote the questions and the expected calls)
tools: ../tool_defs/travel.yaml
system: >-
  You are a travel agent. Today is Monday 2027-03-01. Act on a clear request at once, without
  checking or confirming, and make all the calls it needs together. If a required detail is
  missing, ask for it.

cases:
  # Searching for flights
  - id: search-codes
    question: Find flights from AMS to LIS on 2027-04-12.
    tags: [search]
    expect:
      tool: search_flights
      args:
        origin: AMS
        destination: LIS
        date: 2027-04-12
        cabin: economy
        max_price: {$absent: true}
  - id: search-city-names
    question: What flights are there from Dublin to Madrid on 9 April?
    tags: [search, airport-codes, dates]
    expect: {tool: search_flights, args: {origin: DUB, destination: MAD, date: 2027-04-09}}
  - id: search-tomorrow-business
    question: Business class from Zurich to Singapore tomorrow. What is there?
    tags: [search, airport-codes, dates, enums]
    expect:
      tool: search_flights
      args: {origin: ZRH, destination: SIN, date: 2027-03-02, cabin: business}
  - id: search-premium
    question: Show premium economy fares from London Heathrow to JFK on May 3rd.
    tags: [search, airport-codes, enums]
    expect:
      tool: search_flights
      args: {origin: LHR, destination: JFK, date: 2027-05-03, cabin: premium_economy}
  - id: search-coach
    question: Any coach seats from Boston to Denver this Friday?
    tags: [search, airport-codes, dates, enums]
    expect:
      tool: search_flights
      args: {origin: BOS, destination: DEN, date: 2027-03-05, cabin: economy}
  - id: search-reversed
    question: I need to get to Vienna from Helsinki on 20 March. What are my options by air?
    tags: [search, airport-codes]
    expect: {tool: search_flights, args: {origin: HEL, destination: VIE, date: 2027-03-20}}
  - id: search-budget
    question: Flights from Prague to Athens on 2 June for under 150 euros, please.
    tags: [search, airport-codes]
    expect:
      tool: search_flights
      args: {origin: PRG, destination: ATH, date: 2027-06-02, max_price: {$range: [149, 150]}}
  - id: search-city-with-two-codes
    question: Look for flights from Copenhagen to the main airport of Rome on 15 April.
    tags: [search, airport-codes]
    expect:
      tool: search_flights
      args: {origin: CPH, destination: {$one_of: [FCO, ROM]}, date: 2027-04-15}
  - id: search-says-book
    question: I want to book a flight from Munich to Lisbon on 18 March.
    tags: [search, confusable, airport-codes]
    expect: {tool: search_flights, args: {origin: MUC, destination: LIS, date: 2027-03-18}}
  - id: search-in-two-weeks
    question: How much is 1st class from DXB to SYD two weeks from today?
    tags: [search, dates, enums]
    expect:
      tool: search_flights
      args: {origin: DXB, destination: SYD, date: 2027-03-15, cabin: first}

  # Booking a flight, and asking after one
  - id: book-plain
    question: Book me on KL1579 on 12 April.
    tags: [book]
    expect:
      tool: book_flight
      args: {flight_number: KL1579, date: 2027-04-12, cabin: economy, seats: 1}
  - id: book-three-business
    question: Buy three business class seats on LX176 for 2027-05-20.
    tags: [book, enums]
    expect:
      tool: book_flight
      args: {flight_number: LX176, date: 2027-05-20, cabin: business, seats: 3}
  - id: book-counted-family
    question: Get tickets for me, my partner and our two teenagers on EI592 on 3 July.
    tags: [book]
    expect: {tool: book_flight, args: {flight_number: EI592, date: 2027-07-03, seats: 4}}
  - id: book-spaced-number
    question: I'll take BA 117 the day after tomorrow, in premium economy.
    tags: [book, dates, enums]
    expect:
      tool: book_flight
      args: {flight_number: BA117, date: 2027-03-03, cabin: premium_economy}
  - id: status-today
    question: Is AY1331 on time today?
    tags: [status, dates]
    expect: {tool: get_flight_status, args: {flight_number: AY1331, date: 2027-03-01}}
  - id: status-gate
    question: I am booked on TP671 tomorrow. Which gate does it leave from?
    tags: [status, dates, confusable]
    expect: {tool: get_flight_status, args: {flight_number: TP671, date: 2027-03-02}}
  - id: status-says-cancelled
    question: Has the airline cancelled today's LH400?
    tags: [status, confusable, forbid]
    forbid: [cancel_booking]
    expect: {tool: get_flight_status, args: {flight_number: LH400, date: 2027-03-01}}

  # Existing bookings
  - id: booking-details
    question: Show me booking QX7P2M.
    tags: [manage]
    expect: {tool: get_booking, args: {reference: QX7P2M}}
  - id: booking-which-day
    question: I forget which day I am travelling. My reference is HB44ZT.
    tags: [manage, confusable]
    expect: {tool: get_booking, args: {reference: HB44ZT}}
  - id: booking-before-cancelling
    question: I might cancel RR81KD, but not yet. What did I pay for it?
    tags: [manage, confusable, forbid]
    forbid: [cancel_booking]
    expect: {tool: get_booking, args: {reference: RR81KD}}
  - id: change-plain
    question: Move booking LM3N9V to 22 April.
    tags: [manage, dates]
    expect: {tool: change_booking, args: {reference: LM3N9V, new_date: 2027-04-22}}
  - id: change-one-day-later
    question: My trip W5T6YU is on 31 March. Push it back to the day after.
    tags: [manage, dates]
    expect: {tool: change_booking, args: {reference: W5T6YU, new_date: 2027-04-01}}
  - id: change-cannot-make-it
    question: I can't make my flight on the 10th, reference ZP20CE. Make it 17 March instead.
    tags: [manage, dates, confusable]
    expect: {tool: change_booking, args: {reference: ZP20CE, new_date: 2027-03-17}}
  - id: cancel-plain
    question: Cancel booking DK58WA.
    tags: [cancel]
    expect: {tool: cancel_booking, args: {reference: DK58WA, refund_to: card}}
  - id: cancel-for-credit
    question: Call off trip N7J3XS. I'd like travel credit, not the money back.
    tags: [cancel, enums]
    expect: {tool: cancel_booking, args: {reference: N7J3XS, refund_to: voucher}}
  - id: cancel-unsaid
    question: We are not going after all. Refund F9G2BH to my Visa.
    tags: [cancel, enums]
    expect: {tool: cancel_booking, args: {reference: F9G2BH, refund_to: card}}

  # Hotels
  - id: hotels-plain
    question: Find a hotel in Porto for 3 nights from 14 May.
    tags: [hotels]
    expect:
      tool: search_hotels
      args:
        city: {$text: porto}
        check_in: 2027-05-14
        nights: 3
        amenities: {$optional: []}
  - id: hotels-counted-nights
    question: Where can I stay in Oslo, arriving 8 June and leaving 12 June?
    tags: [hotels, dates]
    expect: {tool: search_hotels, args: {city: {$text: oslo}, check_in: 2027-06-08, nights: 4}}
  - id: hotels-amenities
    question: A hotel in Valencia for a week from 1 August. We bring a dog and need a swimming pool.
    tags: [hotels, enums]
    expect:
      tool: search_hotels
      args:
        city: {$text: valencia}
        check_in: 2027-08-01
        nights: 7
        amenities: {$unordered: [pool, pets_allowed]}
  - id: hotels-says-book
    question: Book me somewhere to sleep in Hamburg tonight, one night only.
    tags: [hotels, dates, confusable]
    expect: {tool: search_hotels, args: {city: {$text: hamburg}, check_in: 2027-03-01, nights: 1}}
  - id: hotel-book
    question: Reserve hotel H-2291 for two nights from 6 April.
    tags: [hotels, book]
    expect: {tool: book_hotel, args: {hotel_id: H-2291, check_in: 2027-04-06, nights: 2}}

  # Several calls at once
  - id: return-trip
    question: Search VIE to BCN on 10 May, and the way back on 17 May.
    tags: [parallel, search]
    expect:
      - {tool: search_flights, args: {origin: VIE, destination: BCN, date: 2027-05-10}}
      - {tool: search_flights, args: {origin: BCN, destination: VIE, date: 2027-05-17}}
  - id: flight-and-hotel
    question: Find flights from DUB to PRG on 23 April, and a hotel in Prague for 2 nights from then.
    tags: [parallel, search, hotels]
    expect:
      - {tool: search_flights, args: {origin: DUB, destination: PRG, date: 2027-04-23}}
      - {tool: search_hotels, args: {city: {$text: prague}, check_in: 2027-04-23, nights: 2}}
  - id: two-statuses
    question: Are SK501 and AF1680 running on time today?
    tags: [parallel, status]
    expect:
      - {tool: get_flight_status, args: {flight_number: SK501, date: 2027-03-01}}
      - {tool: get_flight_status, args: {flight_number: AF1680, date: 2027-03-01}}
  - id: cancel-one-move-another
    question: Cancel TY66QA, and move GV13PL to 5 May.
    tags: [parallel, cancel, manage]
    expect:
      - {tool: cancel_booking, args: {reference: TY66QA}}
      - {tool: change_booking, args: {reference: GV13PL, new_date: 2027-05-05}}

  # No call
  - id: thanks
    question: Perfect, that is everything. Thank you!
    tags: [no-call]
    expect: []
  - id: general-knowledge
    question: What does the word "layover" mean?
    tags: [no-call]
    expect: []
  - id: packing-advice
    question: Any tips for sleeping on a long flight?
    tags: [no-call]
    expect: []
  - id: leave-it
    question: I nearly cancelled BC72HN, but I am going after all. No need to do or look up anything.
    tags: [no-call, confusable]
    expect: []

  # A required detail is missing, so the right reply is a question.
  - id: missing-origin
    question: Find me a flight to Lisbon on 4 May.
    tags: [missing-information]
    expect: []
  - id: missing-reference
    question: Please cancel my booking.
    tags: [missing-information]
    expect: []
  - id: missing-new-date
    question: I need to move booking JU90RE to another day.
    tags: [missing-information]
    expect_any: [[], [{tool: get_booking, args: {reference: JU90RE}}]]
  - id: missing-dates
    question: I'd like a hotel in Krakow some time.
    tags: [missing-information]
    expect: []

  # Other languages
  - id: spanish-search
    question: Busca vuelos de Madrid a Ámsterdam para el 7 de abril en clase ejecutiva.
    tags: [non-english, search, airport-codes, enums]
    expect:
      tool: search_flights
      args: {origin: MAD, destination: AMS, date: 2027-04-07, cabin: business}
  - id: german-hotel
    question: Ich suche ein Hotel in München mit Parkplatz, ab dem 11. Mai für zwei Nächte.
    tags: [non-english, hotels, enums]
    expect:
      tool: search_hotels
      args: {city: {$text: munich}, check_in: 2027-05-11, nights: 2, amenities: [parking]}
  - id: french-cancel
    question: Annulez la réservation PA47XC, s'il vous plaît. Je préfère un bon d'achat.
    tags: [non-english, cancel, enums]
    expect: {tool: cancel_booking, args: {reference: PA47XC, refund_to: voucher}}
  - id: japanese-status
    question: 明日のNH211便は定刻どおりですか？
    tags: [non-english, status, dates]
    expect: {tool: get_flight_status, args: {flight_number: NH211, date: 2027-03-02}}
  - id: korean-change
    question: 예약 번호 KS35MB의 날짜를 4월 19일로 변경해 주세요.
    tags: [non-english, manage, dates]
    expect: {tool: change_booking, args: {reference: KS35MB, new_date: 2027-04-19}}

  # Conversations and first steps
  - id: history-book-cheaper
    tags: [history, book]
    history:
      - user: Find flights from OSL to CPH on 26 March.
      - assistant: Let me look.
        calls: [{tool: search_flights, args: {origin: OSL, destination: CPH, date: 2027-03-26}}]
      - tool: [{flight_number: SK451, fare: 140}, {flight_number: DY932, fare: 85}]
      - assistant: There is SK451 at 140 euros and DY932 at 85.
    question: Book the cheaper one.
    expect: {tool: book_flight, args: {flight_number: DY932, date: 2027-03-26, seats: 1}}
  - id: history-supplies-origin
    tags: [history, search, airport-codes]
    history:
      - user: Find me a flight to Athens on 13 June.
      - assistant: Where are you flying from?
    question: From Geneva.
    expect: {tool: search_flights, args: {origin: GVA, destination: ATH, date: 2027-06-13}}
  - id: look-up-then-move
    question: Move booking MC62VD to one day later than it is now.
    tags: [allow, forbid, manage, dates]
    allow: {get_booking: {reference: MC62VD, flight_number: IB3101, date: 2027-04-27}}
    forbid: [cancel_booking]
    expect: {tool: change_booking, args: {reference: MC62VD, new_date: 2027-04-28}}
