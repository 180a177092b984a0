"""What a Dataset holds, the settings that made it, and how it is stored."""
