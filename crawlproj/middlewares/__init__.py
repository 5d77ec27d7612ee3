"""The gate that every request passes: one downloader middleware per rule."""
