"""Finds gtest cases and the preprocessor guards around them."""
