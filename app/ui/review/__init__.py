"""Diffs on screen: the review of a proposed change, and code review."""

from app.ui.review.dialog import review_changes

__all__ = ["review_changes"]
