"""The traffic of `wornpath demo`."""
