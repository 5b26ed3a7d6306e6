"""Policies that choose primitives from observations."""
