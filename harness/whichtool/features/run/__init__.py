"""Running a suite: the commands `run`, `score`, `merge` and `report`."""
