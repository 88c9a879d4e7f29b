"""What the generated methods and models stand on."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    """A reply. Fields that a newer server adds are kept, under their names on the wire."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, extra="allow", frozen=True, defer_build=True
    )


ReplyT = TypeVar("ReplyT", bound=Model)


class Caller:
    def _call(self, operation: str, arguments: Mapping[str, Any], reply: type[ReplyT], *, repeatable: bool) -> ReplyT:
        """`arguments` is a method's `locals()`. A call is repeatable if making it twice does no more than once."""
        raise NotImplementedError
