"""What the model is told: the system prompt, rules and skills."""
