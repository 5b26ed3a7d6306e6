"""Thin commands: parse, call a workflow, print."""
