"""What a learner does beside learning."""
