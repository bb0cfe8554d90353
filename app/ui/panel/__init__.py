"""The agent panel. It draws events and answers requests, and knows no protocol."""
