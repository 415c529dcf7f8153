"""Stores and metrics. Never imports torch."""
