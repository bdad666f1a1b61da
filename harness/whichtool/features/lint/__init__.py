"""Finding faults in tools and suites without a model: the command `lint`."""
