"""Which tests a source tree has under a set of flags, read without configuring it."""
