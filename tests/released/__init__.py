"""Tests that what users stored or wrote with release 0.1 keeps working.

They use only the public API and the command, and they let later versions add to anything. The
samples in `tests/samples/release-0.1` come from the release, by `record.py`, and are never edited.
Those in `tests/samples/stored-v*` are the same project's runs and baselines in each later format.
"""
