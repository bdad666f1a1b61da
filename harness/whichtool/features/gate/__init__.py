"""Catching regressions: the commands `baseline` and `gate`."""
