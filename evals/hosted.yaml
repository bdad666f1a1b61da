# The four suites of single requests, on hosted models. It needs ANTHROPIC_API_KEY, OPENAI_API_KEY
# and GEMINI_API_KEY; `-m MODEL` picks other models, and `--dry-run` tells the cost first.
suites: [../suites/support.yaml, ../suites/travel.yaml, ../suites/shop.yaml, ../suites/backoffice.yaml]
variants:
  precise: original
  vague: vague
  precise-no-enums: no-enums
  vague-no-enums: vague+no-enums
models:
  - anthropic/claude-haiku-4-5
  - openai/gpt-5.4-mini
  - gemini/gemini-3.5-flash
repeats: 3
