"""Keeping the search index in step with the table, and reading through it."""
