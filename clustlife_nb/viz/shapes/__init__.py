"""The geometry of pictures, without a backend."""
