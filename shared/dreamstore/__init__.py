"""Long-term memory for AI agents."""

from typing import TYPE_CHECKING

__all__ = ["Client"]

if TYPE_CHECKING:
    from dreamstore.client import Client
else:

    def __getattr__(name: str) -> object:
        """Every Lambda function imports this package, and none needs the client."""
        if name != "Client":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return __import__("dreamstore.client", fromlist=[name]).Client
