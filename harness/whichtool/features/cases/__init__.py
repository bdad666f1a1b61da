"""Getting cases into a suite and correcting them: the commands `import` and `review`."""
