# Riders' questions. The eval file says where the tools come from.
labelled_by: model-labelled
cases:
  - question: Are there any bikes at Mill Road?
    expect: {tool: station_status, args: {station: Mill Road}}
  - question: Can I drop my bike off at Castle Hill, or is it full?
    expect: {tool: station_status, args: {station: Castle Hill}}
  - question: How many free docks does Market Square have?
    expect: {tool: station_status, args: {station: Market Square}}
  - question: Is Old Quay empty again?
    expect: {tool: station_status, args: {station: Old Quay}}
  - question: Reserve me a bike at Mill Road.
    expect: {tool: hold, args: {station: Mill Road}}
  - question: I am ten minutes from Old Quay. Keep one for me there.
    expect: {tool: hold, args: {station: Old Quay}}
  - question: Please book a bike at Castle Hill.
    expect: {tool: hold, args: {station: Castle Hill}}
  - question: Don't let anyone take the last bike at Market Square, I want it.
    expect: {tool: hold, args: {station: Market Square}}
  - question: The brakes on bike 212 don't work.
    expect: {tool: flag, args: {bike: 212, part: brakes}}
  - question: Bike 87 has a puncture.
    expect: {tool: flag, args: {bike: 87, part: tyre}}
  - question: The chain came off number 340.
    expect: {tool: flag, args: {bike: 340, part: chain}}
  - question: I rode 19 home in the dark and its lamp never came on.
    expect: {tool: flag, args: {bike: 19, part: lights}}
  - question: Thanks, that was all.
    expect: []
  - question: Should I wear a helmet?
    expect: []
