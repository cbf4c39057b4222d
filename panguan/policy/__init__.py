"""Parses, validates and compiles YAML policies."""
