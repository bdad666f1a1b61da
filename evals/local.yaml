# Every shipped suite on the local model. docs/results.md has the figures.
suites: [../suites/support.yaml, ../suites/travel.yaml, ../suites/shop.yaml]
variants: {vague: vague, precise: original}
models: [local/smollm2-1.7b]
