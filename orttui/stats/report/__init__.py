"""What the commands and the panel say, in words and in JSON."""
