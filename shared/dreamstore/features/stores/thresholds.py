"""How sure a Dream must be of an action to apply it unasked. A Dream and a store's schedule both take these."""

from typing import Annotated

from pydantic import AfterValidator, Field

DEFAULT_THRESHOLDS = {"add": 0.80, "update": 0.85, "merge": 0.70}


def _known(given: dict[str, float]) -> dict[str, float]:
    thresholds = {name.lower(): value for name, value in given.items()}
    if len(thresholds) < len(given) or thresholds.keys() - DEFAULT_THRESHOLDS.keys():
        raise ValueError("takes the keys add, update and merge, once each; a DELETE is never applied automatically")
    return thresholds


Confidence = Annotated[float, Field(ge=0, le=1)]
Thresholds = Annotated[dict[str, Confidence], AfterValidator(_known)]
