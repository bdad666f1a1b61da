"""From scored trials to rates, comparisons and verdicts."""
