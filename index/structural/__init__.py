"""Structural search: where does this shape occur?"""
