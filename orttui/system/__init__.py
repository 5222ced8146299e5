"""Everything that differs between operating systems: files, folders and processes."""
