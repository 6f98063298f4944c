"""Start dsh: temporary homes, the seal, the probe, and what earlier boots showed."""
