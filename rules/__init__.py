"""The rules. Each folder holds one: its check, its explanation (the docstring) and its report template."""
