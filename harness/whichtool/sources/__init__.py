"""Tool definitions in other formats: providers' lists and OpenAPI."""
