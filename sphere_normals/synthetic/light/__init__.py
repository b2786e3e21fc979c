"""From rays to colours."""
