"""The deployment's one secret, from which every other is derived."""

import hmac
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class DeploymentSecret:
    value: str = field(repr=False)

    def derive(self, purpose: str, subject: str = "") -> bytes:
        return hmac.digest(self.value.encode(), f"{purpose}\x00{subject}".encode(), "sha256")
