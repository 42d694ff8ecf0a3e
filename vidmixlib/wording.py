"""Small pieces of the messages that users read."""


def counted(count: int, noun: str) -> str:
    """As in "1 shot" and "2 shots"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
