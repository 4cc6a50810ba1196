"""The Wornpath service: from bytes in Kafka or files to patterns on a topic and the web."""
