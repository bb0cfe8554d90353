"""What is known about the code."""
