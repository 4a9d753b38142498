"""How runs get done: the supervisor, its queue, and the workers here or on Ray."""
