"""The operation and workflow tables, dispatch, and the OpenAPI description."""
