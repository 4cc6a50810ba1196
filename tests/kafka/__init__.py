"""Real Apache Kafka, and real workers on it, for tests and benchmarks."""
