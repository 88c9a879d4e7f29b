"""The two wirings: AWS, and local with its HTTP server."""
