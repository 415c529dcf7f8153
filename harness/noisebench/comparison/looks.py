"""The seed counts at which verdicts are taken. They are planned before any result is seen."""

FIRST_LOOK = 4  # with fewer seeds, almost nothing can be decided


def looks_for(up_to: int) -> tuple[int, ...]:
    """Return looks that double until `up_to`, such as (5, 10, 20, 40)."""
    half = (up_to + 1) // 2
    return (*looks_for(half), up_to) if half >= FIRST_LOOK else (up_to,)


def last_look(looks: tuple[int, ...], seeds: int) -> int:
    """Return how many of `seeds` seeds a verdict may use. Without looks, that is all of them."""
    return max((look for look in looks if look <= seeds), default=0) if looks else seeds


def next_look(looks: tuple[int, ...], seeds: int) -> int:
    """Return the number of seeds that an unclear comparison goes on to."""
    return min((look for look in looks if look > seeds), default=seeds)
