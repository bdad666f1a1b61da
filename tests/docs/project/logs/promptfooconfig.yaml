prompts: ["Trains from {{city}}?"]
providers:
  - id: openai:chat:some-model
    config: {tools: file://new-tools.yaml}
tests:
  - vars: {city: [York, Hull]}
    assert: [{type: tool-call-f1, value: find_trains}]
