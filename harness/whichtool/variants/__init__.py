"""Variants: changes to the tools, prompt or request parameters that a model is given.

A variant is a list of steps, such as `vague+shuffle`. Applying them to a suite's tools gives a
`View`, which holds what the model sees and maps its calls back to the suite's own names.
"""
