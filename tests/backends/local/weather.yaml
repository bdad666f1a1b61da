description: Cases that even a very small model answers with the right tool.
labelled_by: model-labelled
tools:
  - name: get_weather
    description: Get the weather in a city.
    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
  - name: set_timer
    description: Start a countdown timer.
    parameters: {type: object, properties: {minutes: {type: integer}}, required: [minutes]}
cases:
  - id: weather
    question: What is the weather in Oslo?
    expect: {tool: get_weather, args: {city: Oslo}}
  - id: after-a-result
    history:
      - user: What is the weather in Rome?
      - calls: [{tool: get_weather, args: {city: Rome}}]
        assistant: Let me look.
      - tool: Sunny.
      - assistant: It is sunny.
    question: Set a timer for 5 minutes.
    expect: {tool: set_timer, args: {minutes: 5}}
