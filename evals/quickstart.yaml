# Precise against vague wording, with and without enums, on a small model that needs no key.
# The tag marks every fourth case of the suite, starting with the first.
suites: [../suites/backoffice.yaml]
tags: [quickstart]
variants:
  precise: original
  vague: vague
  precise-no-enums: no-enums
  vague-no-enums: vague+no-enums
models: [local/granite-350m]
