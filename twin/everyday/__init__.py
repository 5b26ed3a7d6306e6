"""Knocks as people record them: any object and striker, heard in a room or by a pickup on the object.

Ranges that cite no source are estimates, kept wide so that real recordings lie within them.
"""
