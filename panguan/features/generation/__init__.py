"""Text generation from a topic: prompts, output cleanup, defect detection and regeneration."""
