"""Node keys, stats files and partition prediction."""
