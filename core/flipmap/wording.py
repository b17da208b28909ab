"""Counts in sentences."""


def counted(count: int, one: str, many: str | None = None) -> str:
    """Such as "1 row" and "1,200 rows". Give `many` where a verb follows: "row is", "rows are"."""
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"
