"""Turns a request into the tests that it means."""
