"""Runs the stages on Faust, Kafka and RocksDB, one transaction a step."""
