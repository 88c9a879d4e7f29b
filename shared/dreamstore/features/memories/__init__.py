"""Messages, the memories drawn from them, and the one way to change a memory."""
