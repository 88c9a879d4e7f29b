"""Memory stores, the scopes in them, and idempotency tokens."""
