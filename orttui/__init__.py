"""A terminal UI for CMake + GoogleTest projects."""

__version__ = "2.0.0"
