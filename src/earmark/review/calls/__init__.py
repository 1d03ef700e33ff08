"""What the page can ask for. Each call is a function of the session and of JSON arguments, which its types validate."""

from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict, validate_call

from earmark.review.calls import answers, files, lists, tags

CALLS: dict[str, Callable[..., Any]] = {
    call.__name__: validate_call(config=ConfigDict(arbitrary_types_allowed=True))(call)
    for module in (answers, lists, files, tags)
    for call in module.CALLS
}
