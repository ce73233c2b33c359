"""How many cores this process may use."""


def cores() -> int:
    """By affinity and container limit. The import takes a tenth of a second, so queries avoid it."""
    from joblib import cpu_count

    return cpu_count()
