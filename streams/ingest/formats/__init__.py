"""A line or an event to a `Request`. `lines` is the way in, and `known` has the fixed formats."""
