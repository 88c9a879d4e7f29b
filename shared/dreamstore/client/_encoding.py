"""From a method's arguments to a request's body."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime

from pydantic.alias_generators import to_camel

from dreamstore.client._base import Model
from dreamstore.client._calls import MAP_FIELDS, MILLISECOND_FIELDS
from dreamstore.core.errors import InvalidRequest
from dreamstore.core.time import to_ms


def encode(fields: Mapping[str, object]) -> bytes:
    try:
        return json.dumps(_value("", fields), ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except UnicodeEncodeError as error:
        raise InvalidRequest("the request holds text that is not valid Unicode") from error
    except (TypeError, ValueError) as error:
        raise InvalidRequest(f"the request cannot be written as JSON: {error}") from error


def _value(name: str, value: object) -> object:
    match value:
        case Model():
            return _value(name, {field: getattr(value, field) for field in type(value).model_fields})
        case Mapping() if name in MAP_FIELDS:
            return dict(value)
        case Mapping():
            named = ((to_camel(key), inner) for key, inner in value.items() if inner is not None)
            return {key: _value(key, inner) for key, inner in named}
        case datetime():
            if value.utcoffset() is None:
                raise InvalidRequest(f"{name} has no time zone")
            return to_ms(value) if name in MILLISECOND_FIELDS else value.isoformat()
        case Sequence() if not isinstance(value, str | bytes):
            return [_value(name, entry) for entry in value]
    return value
