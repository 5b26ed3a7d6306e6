"""Which known object the hand is tapping, if any. See docs/identity.md."""

from .model import Identification, IdentityModel

__all__ = ["Identification", "IdentityModel"]
