# Precise against vague wording, with and without enums, on a small model that needs no key.
# It takes the whole support suite, so no case is picked or left out.
suites: [../suites/support.yaml]
variants:
  precise: original
  vague: vague
  precise-no-enums: no-enums
  vague-no-enums: vague+no-enums
models: [local/granite-350m]
