"""From samples in Kafka to commits in Redis."""
