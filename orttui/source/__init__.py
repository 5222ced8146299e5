"""Which tests a source tree has under a set of flags, read without configuring it.

`tree.SourceTree` is the entry point, and `values` holds what it returns. docs/source-conditions.md says how it works.
"""
