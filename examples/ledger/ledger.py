"""Money in whole cents. An example for Casebook: its bugs are left in on purpose."""


def split(cents: int, people: int) -> list[int]:
    """Share an amount among one or more people. The shares add up to the amount."""
    return [cents // people] * people


def show(cents: int) -> str:
    """An amount as text, such as "12.05" or "-0.50"."""
    sign = "-" if cents < 0 else ""
    return f"{sign}{abs(cents) // 100}.{abs(cents) % 100:02}"


def parse(text: str) -> int:
    """The inverse of `show`."""
    whole, fraction = text.split(".")
    return int(whole) * 100 + int(fraction)


def mean(amounts: list[int]) -> float:
    """The mean of the amounts, of which there must be at least one."""
    return sum(amounts) / len(amounts)
