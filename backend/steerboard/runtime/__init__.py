"""How runs get done: the queue, the workers here or on Ray, and what they record."""
