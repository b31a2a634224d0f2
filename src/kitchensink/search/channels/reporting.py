"""The result of a scan over channels as text. Rows may hold strings, as those of a CSV file do."""

from collections.abc import Iterable

from kitchensink.search.reporting import Row


def format_known_particle(row: Row, unit: str = "") -> str:
    mass = f"{float(row['mass']):.4g} {unit}".rstrip()
    return (
        f"Known particle {row['particle']} at {mass} in {row['channel']}: local "
        f"{float(row['local_significance']):.1f} sigma; masked in the search"
    )


def format_channel_lines(
    headline: Row, known_particles: Iterable[Row], unit: str = ""
) -> list[str]:
    """Describe what `format_result` omits of the row of `ChannelScanResult.build_headline`."""
    channel = headline["channel"]
    final_state = headline.get("final_state", channel)
    other = "" if final_state == channel else f"; the same excess is most significant in {channel}"
    return [
        f"Best channel: {final_state}, of {headline['channels']} populated ones{other}",
        *(format_known_particle(row, unit) for row in known_particles),
    ]
