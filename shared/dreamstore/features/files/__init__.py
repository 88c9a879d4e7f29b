"""File memory, and read-only file views of structured memories."""
