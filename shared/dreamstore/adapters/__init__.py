"""Implementations of the ports. Only `runtime` imports them."""
