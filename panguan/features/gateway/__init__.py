"""The OpenAI-compatible proxy in front of a model, and the moderation hooks for Dify and LiteLLM."""
