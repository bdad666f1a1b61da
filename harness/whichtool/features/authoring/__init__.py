"""Writing cases and descriptions with a model: `generate`, `blame` and `improve`.

Each command has a folder. Start at its `api.py`, which checks the input and returns a plan that
is then either estimated or run. The modules here are shared by the three.
"""
