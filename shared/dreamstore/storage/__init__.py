"""Keys, row formats, locators and the fenced commit."""
