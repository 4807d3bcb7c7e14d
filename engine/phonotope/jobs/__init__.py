"""Long work in worker processes, which can be watched, paused, stepped and stopped."""
