"""Customer support chat: rules make every decision, and a model only extracts facts and paraphrases replies."""
