# A travel agent. Easy to confuse: searching against booking, changing against cancelling, and a
# booking against the flight that it is for.
x-booking: &booking {type: string, description: The six-character booking reference.}
x-flight: &flight {type: string, description: "Airline code and number, no space."}
x-day: &day {type: string, format: date, description: Day of departure.}
x-cabin: &cabin
  type: string
  enum: [economy, premium_economy, business, first]
  default: economy
  description: Class of travel.
x-check-in: &check_in {type: string, format: date, description: Day of arrival.}
x-nights: &nights {type: integer, description: Length of the stay.}

tools:
  - name: search_flights
    description: List one-way flights and fares between two airports. Books nothing.
    parameters:
      type: object
      properties:
        origin: {type: string, pattern: "^[A-Z]{3}$", description: IATA code to fly from.}
        destination: {type: string, pattern: "^[A-Z]{3}$", description: IATA code to fly to.}
        date: *day
        cabin: *cabin
        max_price: {type: number, description: Highest fare in euros. Omit for no limit.}
      required: [origin, destination, date]

  - name: book_flight
    description: Buy seats on a flight whose number is known. Without a number, search first.
    parameters:
      type: object
      properties:
        flight_number: *flight
        date: *day
        cabin: *cabin
        seats: {type: integer, default: 1, description: How many people travel.}
      required: [flight_number, date]

  - name: get_flight_status
    description: Tell whether a flight is on time, and its gate. Not for fares or bookings.
    parameters:
      type: object
      properties:
        flight_number: *flight
        date: *day
      required: [flight_number, date]

  - name: get_booking
    description: Show the details of an existing travel booking. Changes nothing.
    parameters:
      type: object
      properties:
        reference: *booking
      required: [reference]

  - name: change_booking
    description: Move an existing travel booking to another day, instead of cancelling it.
    parameters:
      type: object
      properties:
        reference: *booking
        new_date: {type: string, format: date, description: The day to move it to.}
      required: [reference, new_date]

  - name: cancel_booking
    description: Cancel a travel booking for good and refund it. Not for a change of date.
    parameters:
      type: object
      properties:
        reference: *booking
        refund_to:
          type: string
          enum: [card, voucher]
          default: card
          description: Where the money goes.
      required: [reference]

  - name: search_hotels
    description: List hotels with free rooms in a city. Books nothing.
    parameters:
      type: object
      properties:
        city: {type: string, description: "The city's English name, without the country."}
        check_in: *check_in
        nights: *nights
        amenities:
          type: array
          items: {type: string, enum: [pool, gym, parking, pets_allowed]}
          description: What the hotel must have. Omit for any hotel.
      required: [city, check_in, nights]

  - name: book_hotel
    description: Reserve a room at a hotel whose ID is known. Without an ID, search first.
    parameters:
      type: object
      properties:
        hotel_id: {type: string, description: The ID from a hotel search.}
        check_in: *check_in
        nights: *nights
      required: [hotel_id, check_in, nights]

rewrites:
  vague:
    search_flights:
      description: Flight tool.
      parameters:
        origin: {description: From.}
        destination: {description: To.}
        date: {description: When.}
        cabin: {description: The kind.}
        max_price: {description: A number.}
    book_flight:
      description: Handles flights.
      parameters:
        flight_number: {description: Which one.}
        date: {description: When.}
        cabin: {description: The kind.}
        seats: {description: A number.}
    get_flight_status:
      description: Gets flight information.
      parameters: {flight_number: {description: Which one.}, date: {description: When.}}
    get_booking:
      description: Gets trip information.
      parameters: {reference: {description: Which one.}}
    change_booking:
      description: Manages a trip.
      parameters: {reference: {description: Which one.}, new_date: {description: When.}}
    cancel_booking:
      description: Updates a trip.
      parameters: {reference: {description: Which one.}, refund_to: {description: The option.}}
    search_hotels:
      description: Hotel tool.
      parameters:
        city: {description: Where.}
        check_in: {description: When.}
        nights: {description: A number.}
        amenities: {description: Options.}
    book_hotel:
      description: Handles hotels.
      parameters:
        hotel_id: {description: Which one.}
        check_in: {description: When.}
        nights: {description: A number.}
