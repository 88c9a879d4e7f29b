"""The record of every call on a store."""
