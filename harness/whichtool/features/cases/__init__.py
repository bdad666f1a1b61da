"""Getting cases into a suite and correcting them: the commands `import` and `review`.

An import has three stages. A reader (`readers/`) turns a file into candidate cases, the pool
(`pool.py`) merges the candidates that make the same request, and `suite.py` validates the rest and
writes the suite. `review/` edits a suite after a run.
"""
