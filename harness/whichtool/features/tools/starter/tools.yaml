# The tools that a model is offered. `whichtool import SOURCE --out FILE.yaml` reads yours from
# JSON, an MCP server, Python or OpenAPI.
tools:
  - name: get_weather
    description: Report the weather in a city right now. For a later day, use get_forecast.
    parameters:
      type: object
      properties:
        city: {type: string, description: "The city's name, without the country."}
        unit:
          type: string
          enum: [celsius, fahrenheit]
          default: celsius
          description: The temperature scale.
      required: [city]

  - name: get_forecast
    description: Predict the weather in a city on a day after today.
    parameters:
      type: object
      properties:
        city: {type: string, description: "The city's name, without the country."}
        day: {type: string, format: date, description: The day to predict.}
      required: [city, day]
