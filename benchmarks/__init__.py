"""Measurements of recall and speed."""
