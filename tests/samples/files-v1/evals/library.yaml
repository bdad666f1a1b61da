version: 1
suites: [../suites/library.yaml, ../suites/loans.yaml]
variants: {precise: original, terse: terse, bare: terse+no-enums}
models:
  - anthropic/claude-haiku-4-5
  - model: direct/qwen
    name: in-house
    api_base: http://localhost:8000/v1
    params: {max_tokens: 512}
repeats: 3
floors: {passed: 0.8}
