"""The product, a folder per feature."""
