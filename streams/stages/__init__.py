"""The logic of the service as plain objects, which know neither Faust nor Kafka.

click_intake ─ dispatches ─ stitcher ─┬─ parcels ─ miner/ ─ snapshot
visit_intake ─────────────────────────┘

The stitcher keeps open_visits and watermarks. stage is the contract, and catalog lists all four.
"""
