"""The `steerboard` command."""
