"""Which policy version serves requests, and how publishing or a file change replaces it."""
