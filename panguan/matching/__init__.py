"""Finds spans in text: listed words, disguised spellings, regex patterns and personal data."""
