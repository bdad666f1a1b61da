"""What commands share: their flags, the checks on output paths, and the plan of a run."""
