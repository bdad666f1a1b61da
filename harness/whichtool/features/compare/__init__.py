"""Comparing two variants, models or stored runs: the commands `compare` and `diff`.

Read the modules in this order:

- `commands`: the two command lines, and what they print.
- `api`: `compare` runs both sides and tests the difference, and `diff` tests stored runs.
- `tries`: how `compare --held-out` counts a try.
- `tool_lists`: sides that a Python caller gives as tools.
- `matching`: which variants and models of two stored runs `diff` compares.
- `summary`: the Markdown summary for a pull request.

The paired tests and their wording are in `whichtool.comparison`, because `run`, `blame` and
`improve` use them too. A side such as `git:main` is a variant, which `whichtool.loading` builds.
"""
