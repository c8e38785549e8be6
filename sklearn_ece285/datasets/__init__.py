"""Image folders, generators and fetchers."""
