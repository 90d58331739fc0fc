"""Seeded synthetic data whose truth is known."""
