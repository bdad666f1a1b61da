"""Going through a run's failed and unreviewed cases."""
