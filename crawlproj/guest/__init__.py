"""What the add-on lends to a guest: another project's spider, with its own scheduler."""
