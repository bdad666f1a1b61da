"""Requests and replies in providers' formats."""
