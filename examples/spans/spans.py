"""Half-open ranges of integers. An example for Casebook: its bugs are left in on purpose."""

Span = tuple[int, int]


def merge(spans: list[Span]) -> list[Span]:
    """The fewest spans that cover exactly the same integers."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], end)
        else:
            merged.append((start, end))
    return merged


def overlap(a: Span, b: Span) -> bool:
    """Whether two spans share an integer."""
    return max(a[0], b[0]) < min(a[1], b[1])
