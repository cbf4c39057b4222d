"""The board: two-agent runs are measured, and their batch is judged like any subject. See docs/board.md."""
