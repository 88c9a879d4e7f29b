"""Keys: who is calling, and what they may reach."""
