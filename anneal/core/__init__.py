"""The engine and the Metropolis rule. Nothing here knows a model."""
