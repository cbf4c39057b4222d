"""Checks of a policy: its test cases, and replay of recorded decisions."""
