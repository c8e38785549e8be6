"""Finding signs in scenes."""
