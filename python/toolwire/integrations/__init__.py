"""Adapters for other frameworks, one module each.

A module imports its framework; this package imports none.
"""
