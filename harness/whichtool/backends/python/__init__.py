"""`python:FILE.py:NAME`: a function of the user's as the model."""
