"""The repositories: one module for each group of database tables."""
