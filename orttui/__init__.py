"""A terminal UI for CMake + GoogleTest projects."""

__version__ = "1.0.0"
