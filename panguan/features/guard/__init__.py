"""The agent guard: trace state, confirmation tokens, preferences and tickets for a policy with a `guard` section."""
