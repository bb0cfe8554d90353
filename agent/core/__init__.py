"""The conversation, the prompt, the gate and the loop."""
