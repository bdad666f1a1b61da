"""Holding cases out of a suite: the command `split`.

`api` chooses the cases, and `moving` moves their text from one file to another.
"""
