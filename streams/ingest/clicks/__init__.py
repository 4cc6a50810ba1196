"""Requests to visits: `sieve` keeps the steps, `stitching` joins them, and `health` reports."""
