"""The facade that both front ends call."""
