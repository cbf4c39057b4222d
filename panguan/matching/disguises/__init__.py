"""Detection of disguised spellings of listed words."""
