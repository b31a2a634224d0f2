"""Model-agnostic anomaly searches for collider physics. Energies are in GeV."""

__version__ = "0.8.0"
