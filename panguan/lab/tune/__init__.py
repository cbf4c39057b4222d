"""Threshold and word suggestions from reviewed decisions."""
