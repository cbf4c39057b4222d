"""The JSON API. Each module has a blueprint, which web/app.py registers by name."""
