# Questions, each with the calls that it should produce.
tools: ../tool_defs/NAME.yaml
system: Today is 2027-03-01. If a required detail is missing, ask for it.

cases:
  - id: now
    question: Is it raining in Leeds?
    expect:
      tool: get_weather
      args: {city: {$text: leeds}}  # $text ignores case and spacing

  - id: unit
    question: How warm is it in Boston, in Fahrenheit?
    expect: {tool: get_weather, args: {city: Boston, unit: fahrenheit}}

  - id: tomorrow
    question: Will I need an umbrella in Porto tomorrow?
    expect: {tool: get_forecast, args: {city: Porto, day: 2027-03-02}}

  - id: two-cities
    question: What is the weather like right now in Oslo and in Cairo?
    expect:  # both, in any order
      - {tool: get_weather, args: {city: Oslo}}
      - {tool: get_weather, args: {city: Cairo}}

  - id: no-city
    question: What is the weather like?
    expect: []  # no call: the right reply asks where

  - id: thanks
    question: Thanks, that is all.
    expect: []
