"""What every other package builds on: errors, settings, logging and base types."""
