"""Validation cards for hierarchical models."""
