"""A streaming naive Bayes classifier: learns from Kafka, counts in Redis, classifies to Kafka."""
