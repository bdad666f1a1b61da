# Every shipped suite on the small local model. docs/results.md has the figures.
suites: [../suites/support.yaml, ../suites/travel.yaml, ../suites/shop.yaml, ../suites/backoffice.yaml]
variants: {vague: vague, precise: original}
models: [local/granite-350m]
