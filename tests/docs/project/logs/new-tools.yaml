tools:
  - name: find_trains
    description: List today's trains from one station. Call it once for each station.
    parameters: {type: object, properties: {origin: {type: string}}, required: [origin]}
  - name: refund
    description: Refund a ticket. Ask for its number if the user gave none.
    parameters: {type: object, properties: {ticket: {type: string}}, required: [ticket]}
