"""Pairs with a preference planted in them."""

import random

GOOD, BAD = "gladly", "sadly!"


def planted_pairs(count, wrong=0.0, seed=0):
    """A CSV. The answer with GOOD in it is chosen, but for the share that is wrong. Both are equally long."""
    rng, lines = random.Random(seed), ["prompt,chosen,rejected"]
    for number in range(count):
        answers = [f"{rng.choice(['Red', 'Tan', 'Sky'])} {rng.randrange(10, 99)} {word}" for word in (GOOD, BAD)]
        lines.append(",".join([f"Item {number}?", *(answers[::-1] if rng.random() < wrong else answers)]))
    return "\n".join(lines) + "\n"
