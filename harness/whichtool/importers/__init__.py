"""Tools, cases and replies in other programs' formats."""
