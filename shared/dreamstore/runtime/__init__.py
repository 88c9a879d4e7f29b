"""Puts the service together, for Lambda or for one process."""
