"""The bundled scenes, installed as `clustlife_nb.data`."""
