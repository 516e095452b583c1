"""JSON-RPC over standard input and output. A thread only reads; every message is handled on the main thread."""

import json
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from enum import Enum, EnumType
from functools import partial
from queue import SimpleQueue
from typing import Any, BinaryIO, TypeGuard

from lsprotocol import types
from pygls import exceptions
from pygls.io_ import StdoutWriter, run
from pygls.protocol import LanguageServerProtocol

logger = logging.getLogger(__name__)

END_OF_INPUT = sentinel("END_OF_INPUT")

type DeferredHandler = Callable[[Any], Future[object]]


class QueuedProtocol(LanguageServerProtocol):
    """pygls's protocol, with two additions: messages wait in `inbox`, and `deferred_handlers` return a Future."""

    def __init__(self, server: Any, converter: Any) -> None:
        super().__init__(server, converter)
        for lsp_type in vars(types).values():
            if isinstance(lsp_type, EnumType):
                converter.register_structure_hook(lsp_type, _decode_enum)
        self.inbox: SimpleQueue[object] = SimpleQueue()
        self.deferred_handlers: dict[str, DeferredHandler] = {}  # by method
        self._lsp_converter = converter
        self._pending_responses: dict[int | str, Future[object]] = {}  # by request ID
        self._is_initialized = self._is_shut_down = False

    def connect_streams(self, source: BinaryIO, sink: BinaryIO) -> None:
        self.set_writer(StdoutWriter(sink))
        threading.Thread(target=self._read_messages, args=(source,), daemon=True).start()

    def dispatch_message(self, data: object) -> None:
        """Handles one item of `inbox`. Raises SystemExit on `exit` and at the end of the input."""
        if data is END_OF_INPUT:
            raise SystemExit(0 if self._is_shut_down else 1)
        if isinstance(data, Exception):
            self._send_error(None, exceptions.JsonRpcParseError(str(data)))
        elif not _is_message(data):
            self._send_error(None, exceptions.JsonRpcInvalidRequest())
        elif not self._is_initialized and data.get("method") not in (types.INITIALIZE, types.EXIT):
            self._reject_request(data, exceptions.JsonRpcServerNotInitialized())
        elif self._is_shut_down and data.get("method") != types.EXIT:
            self._reject_request(data, exceptions.JsonRpcInvalidRequest("the server is shutting down"))
        elif "id" in data and data.get("method") in self.deferred_handlers:
            self._handle_deferred_request(data["id"], data["method"], data.get("params"))
        else:
            self._handle_immediate_message(data)

    def structure_message(self, data: dict[str, Any]) -> dict[str, Any]:
        return data

    def handle_message(self, message: object) -> None:
        self.inbox.put(message)

    def _read_messages(self, source: BinaryIO) -> None:
        try:
            run(threading.Event(), source, self, logger, lambda error, _: self.inbox.put(error))
        finally:
            self.inbox.put(END_OF_INPUT)

    def _handle_immediate_message(self, data: dict[str, Any]) -> None:
        method = data.get("method")
        try:
            message = super().structure_message(data if method is None else {"params": None} | data)
        except exceptions.JsonRpcException:
            self._reject_request(data, exceptions.JsonRpcInvalidParams())
            return
        if method == types.CANCEL_REQUEST:
            if response := self._pending_responses.get(message.params.id):
                response.cancel()
            return
        if method == types.SHUTDOWN:
            self._is_shut_down = True
            for response in list(self._pending_responses.values()):
                response.cancel()
        self._is_initialized |= method == types.INITIALIZE
        super().handle_message(message)

    def _handle_deferred_request(self, request_id: int | str, method: str, raw_params: object) -> None:
        """The methods that LSP does not define, `ir-lsp/...`, take `TextDocumentPositionParams`."""
        method_types = types.METHOD_TO_TYPES.get(method)
        params_type = method_types[2] if method_types else types.TextDocumentPositionParams
        try:
            params = self._lsp_converter.structure(raw_params, params_type)
        except Exception as error:
            self._send_error(request_id, exceptions.JsonRpcInvalidParams(f"invalid params of {method}: {error}"))
            return
        try:
            response = self.deferred_handlers[method](params)
        except Exception as error:
            response = Future()
            response.set_exception(error)
        self._pending_responses[request_id] = response
        response.add_done_callback(partial(self._send_deferred_response, request_id))

    def _send_deferred_response(self, request_id: int | str, response: Future[object]) -> None:
        self._pending_responses.pop(request_id, None)
        error = exceptions.JsonRpcRequestCancelled() if response.cancelled() else response.exception()
        if error is None:
            self._write_response(request_id, result=response.result())
        elif isinstance(error, exceptions.JsonRpcException):
            self._send_error(request_id, error)
        else:
            logger.error("request %r failed", request_id, exc_info=error)
            self._send_error(request_id, exceptions.JsonRpcInternalError(f"{type(error).__name__}: {error}"))

    def _reject_request(self, data: dict[str, Any], error: exceptions.JsonRpcException) -> None:
        if "id" in data and "method" in data:
            self._send_error(data["id"], error)

    def _send_error(self, request_id: int | str | None, error: exceptions.JsonRpcException) -> None:
        self._write_response(request_id, error=error.to_response_error())

    def _write_response(self, request_id: int | str | None, **fields: object) -> None:
        message = {"jsonrpc": self.VERSION, "id": request_id, **fields}
        body = json.dumps(message, default=self._lsp_converter.unstructure).encode()
        assert self.writer is not None
        self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))


def _decode_enum(value: object, enum_class: type[Enum]) -> object:
    """Return the member of `enum_class`, or `value` itself if it is unknown: LSP requires tolerating newer values."""
    return enum_class(value) if value in enum_class else value


def _is_message(data: object) -> TypeGuard[dict[str, Any]]:
    if not isinstance(data, dict) or data.get("jsonrpc") != QueuedProtocol.VERSION:
        return False
    return isinstance(data.get("id", 0), int | str) and isinstance(data.get("method", ""), str)
