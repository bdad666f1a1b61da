# The four suites of single requests, on the small local model. docs/results.md has the figures.
suites: [../suites/support.yaml, ../suites/travel.yaml, ../suites/shop.yaml, ../suites/backoffice.yaml]
variants: {vague: vague, precise: original}
models: [local/granite-350m]
