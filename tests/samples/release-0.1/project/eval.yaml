version: 1
name: library
suites: [desk.yaml]
variants: {precise: original, hidden: "opaque-names+opaque-params+distractors:1+shuffle"}
models:
  - {model: direct/clerk, name: clerk, api_base: "http://127.0.0.1:47615/v1", params: {max_tokens: 256}}
distractors: [others.yaml]
repair: 1
seed: 3
floors: {passed: 0.5}
