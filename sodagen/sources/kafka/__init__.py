"""A Kafka topic of JSON messages, as a table."""
