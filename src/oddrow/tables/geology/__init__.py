"""Assays and coordinates."""
