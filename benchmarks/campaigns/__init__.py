"""Seeded simulation campaigns whose regimes are known from their physics."""
