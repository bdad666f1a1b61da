"""Runs, baselines and cached replies on disk."""
