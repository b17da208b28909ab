"""Counts in sentences."""


def counted(count: int, one: str, many: str | None = None) -> str:
    """Such as "1 row" and "1,200 rows". Give `many` where a verb follows: "row is", "rows are"."""
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def percent(share: float) -> str:
    """Whole percents, except where they would round to none or to all."""
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"
