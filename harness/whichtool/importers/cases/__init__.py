"""Reading cases from tables, logs, traces and other tools' files."""
