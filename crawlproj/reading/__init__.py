"""From a response to a page, and from a page to the links to follow."""
