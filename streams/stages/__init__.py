"""The logic of the service as plain objects, which know neither Faust nor Kafka."""
