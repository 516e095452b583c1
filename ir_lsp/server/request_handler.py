"""Declares the handlers of requests about a document."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ir_lsp.server.document_snapshot import DocumentSnapshot

type HandlerFunction = Callable[[DocumentSnapshot, Any], object]


class RequestHandler(NamedTuple):
    method: str
    function: HandlerFunction
    options: object
    allows_partial_analysis: bool


def declare_handler(
    method: str, options: object = None, *, allows_partial_analysis: bool = False
) -> Callable[[HandlerFunction], RequestHandler]:
    """Declare the handler of `method`, whose parameters have a `text_document`. List it in `app.REQUEST_HANDLERS`.

    The handler runs after the revision of the request is analyzed, and may raise a `JsonRpcException`. With
    `allows_partial_analysis`, the parameters must have a `position` or a `range`: during a large file's first analysis,
    the handler gets an analysis of only the code around it, without diagnostics.
    """
    return lambda function: RequestHandler(method, function, options, allows_partial_analysis)
