"""Holds a stats file against a model, its limits and the real provider."""
