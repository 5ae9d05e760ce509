"""Text helpers. An example for Casebook: its bugs are left in on purpose."""

import re
from itertools import groupby


def truncate(text: str, width: int) -> str:
    """Shorten text to at most `width` characters, ending in "..." if anything was cut."""
    if len(text) <= width:
        return text
    return text[: width - 3] + "..."


def pack(text: str) -> str:
    """Run-length encode any text, so that `unpack` gives it back."""
    return "".join(f"{len(list(run))}{char}" for char, run in groupby(text))


def unpack(packed: str) -> str:
    """The inverse of `pack`."""
    return "".join(char * int(count) for count, char in re.findall(r"(\d+)(.)", packed, re.DOTALL))


def slugify(title: str) -> str:
    """Lower-case ASCII words joined by hyphens. A slug is its own slug."""
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
