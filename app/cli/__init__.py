"""The command line, and the only place that wires the packages together."""
