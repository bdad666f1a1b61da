"""A run's results as an HTML page, as terminal output and as JSON.

Start at `html.py`, which lists the page's sections. This package imports no feature: a feature
adds to a run's report through `extensions.py`, or renders its own page with `templating.py`.
"""
