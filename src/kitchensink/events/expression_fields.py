"""The field types of settings that hold expressions."""

from typing import Annotated

from pydantic import AfterValidator

from kitchensink._schema.fields import Text, bound_list
from kitchensink.errors import ConfigError
from kitchensink.events.expressions import parse_expression

MAX_EXPRESSIONS = 1000


def _check_expression(text: str) -> str:
    try:
        parse_expression(text)
    except ConfigError as error:
        raise ValueError(str(error).removesuffix(".")) from None
    return text


ExpressionText = Annotated[Text, AfterValidator(_check_expression)]
Selection = Annotated[list[ExpressionText], bound_list(0, MAX_EXPRESSIONS, is_unique=True)]
