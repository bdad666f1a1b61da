"""Files as data, with the line of every value."""
