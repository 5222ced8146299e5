"""Small screens that show or ask one thing."""
