"""The limits of files."""

MAX_CONTENT_BYTES = 102_400
MAX_FILES = 2000
"""In one exact scope."""
MAX_PAGE_BYTES = 2_000_000
"""Of JSON in a listing. Lambda escapes a reply once more, and stops at 6 MB."""
