"""Readers of users' files: audio, label tables, time series and the SonicSense authors' tap files."""
