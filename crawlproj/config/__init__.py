"""Arguments, settings, seed files and profiles, checked once into typed objects."""
