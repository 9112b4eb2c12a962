"""Refuses work that would take too long."""

from patternscreen.core.errors import InputError


def check_cpu_seconds(seconds: float, limit: int, advice: str, pointer: str = "") -> None:
    """`seconds` is an estimate, and `advice` says how to ask for less."""
    if seconds > limit:
        raise InputError(
            f"This would take about {seconds:,.0f} CPU seconds; the limit is {limit:,}. {advice}",
            pointer,
        )
