# Precise against vague wording, with and without enums, on a small model that needs no key.
suites: [../suites/support.yaml]
tags: [quickstart]
variants:
  precise: original
  vague: vague
  precise-no-enums: no-enums
  vague-no-enums: vague+no-enums
models: [local/smollm2-1.7b]
