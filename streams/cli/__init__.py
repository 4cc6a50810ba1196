"""The `wornpath` command."""
