"""Supports as exact fractions, so that 7% of 100 visits is 7 and not 7.000000000000001."""

from fractions import Fraction

Share = Fraction | float | str


def share(value: Share) -> Fraction:
    """A share above 0 and at most 1, written as `0.01` or `1%`.

    >>> share("1%") == share(0.01) == Fraction(1, 100)
    True
    """
    if isinstance(value, Fraction) and 0 < value.numerator <= value.denominator:
        return value
    text = str(value).strip()
    try:
        exact = Fraction(text if "/" in text else repr(float(text.removesuffix("%"))))
    except ValueError, ZeroDivisionError:
        raise ValueError(f"{value!r} is not a share; write it like 0.01 or 1%") from None
    if text.endswith("%"):
        exact /= 100
    if not 0 < exact <= 1:
        raise ValueError(f"a share is above 0 and at most 1, like 0.01 or 1%; {text} is not")
    return exact


def threshold(support: Share | None, visits: int, min_count: int = 1) -> int:
    """The least count that is frequent among so many visits.

    >>> threshold(0.07, 100)
    7
    """
    return max(1, min_count, 0 if support is None else part_of(visits, share(support)))


def part_of(whole: int, part: Fraction) -> int:
    """Rounded up."""
    return -(-whole * part.numerator // part.denominator)


def at_least_one(**settings: int | None) -> None:
    for name, value in settings.items():
        if value is not None and (value < 1 or value != int(value)):
            raise ValueError(f"{name} must be a whole number of at least 1, not {value}")
