"""The process that keeps one project's index current and answers for it."""
