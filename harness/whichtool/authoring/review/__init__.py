"""Going through a run's doubtful cases, and mending their suite."""
