"""Readers of the file formats that cases are imported from.

To add a format, write a module here that defines a `CaseReader` (see `base.py`), and add it to
`READERS` in `registry.py`.
"""
