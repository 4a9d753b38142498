"""vLLM servers that Steerboard starts itself. vLLM is only ever run as a command, so it may live anywhere."""
