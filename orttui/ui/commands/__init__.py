"""What the tests screen does beyond browsing and running."""
