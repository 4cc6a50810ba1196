"""Long runs on real Kafka: `python -m tests.chaos.run` and `python -m tests.chaos.soak`."""
