"""A run in words: its working, its summary and its data's quality."""
