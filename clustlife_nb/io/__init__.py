"""Files in and files out: reading, cleaning and writing."""
