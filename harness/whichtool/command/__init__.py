"""What commands share: flags, checks on output paths, and running an experiment."""
