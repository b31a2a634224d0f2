"""The names that the planning of a review shares with its jobs."""

SIMULATION, SCRAMBLED, DATA = "simulation", "scrambled data", "data"  # the background's sources
GENERIC_SIGNAL = "@generic"  # no configured sample has an @ in its name
