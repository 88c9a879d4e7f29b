"""The `dreamstore` command."""
