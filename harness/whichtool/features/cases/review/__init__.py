"""Reviewing a run's failed and unreviewed cases, and correcting them in their suite.

`items.py` selects the cases, `changes.py` works out what a decision changes in a case, and
`session.py` verifies and saves the edit. `api.py` and `terminal.py` are the two ways to use them.
"""
