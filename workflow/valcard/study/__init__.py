"""A study file: its schema, its grid and the identity of its cells."""
