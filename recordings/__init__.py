"""The stored format, and importers into it."""
