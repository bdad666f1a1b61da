"""Static checks of tools and suites, which need no model.

To add a rule, add its code to `RULES` in `rules.py`, and yield it from the module for its subject:
`descriptions`, `parameters`, `portability` or `suites`.
"""
