"""Readers of logs, traces, tables and benchmarks."""
