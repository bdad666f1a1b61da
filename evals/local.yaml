# Every shipped suite on the local model. The figures in docs/results.md come from this.
suites: [../suites/support.yaml, ../suites/travel.yaml, ../suites/shop.yaml]
variants:
  precise: original
  vague: vague
  precise-no-enums: no-enums
  vague-no-enums: vague+no-enums
models: [local/smollm2-1.7b]
