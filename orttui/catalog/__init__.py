"""Which tests exist."""
