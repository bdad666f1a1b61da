"""What the model is shown in place of the tools as written."""
