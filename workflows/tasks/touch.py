"""Human touches on a surface with a contact microphone: stroke, tickle, tap, slap, or your own."""
