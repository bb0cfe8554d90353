"""The widget that shows a program."""
