"""Protocol violations that pytest-lsp's client cannot produce."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from lsprotocol.types import ErrorCodes
from pygls.lsp.server import LanguageServer

from tests.executable import IR_LSP
from tests.samples import make_large_module

REPOSITORY = Path(__file__).parents[2]


def add_header(body):
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def encode_message(method, params=None, **fields):
    return add_header(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode())


INITIALIZE = encode_message("initialize", {"processId": None, "rootUri": None, "capabilities": {}}, id="start")


def run_server(messages, *arguments):
    """Run a server that reads `messages`, and return its exit status and its decoded output."""
    process = subprocess.run([IR_LSP, "server", *arguments], input=b"".join(messages), capture_output=True, timeout=60)
    bodies = re.split(rb"Content-Length.*?\r\n\r\n", process.stdout, flags=re.S)[1:]
    return process.returncode, [json.loads(body) for body in bodies]


def test_malformed_messages_are_rejected_and_the_server_continues():
    stream = [
        encode_message("textDocument/hover", {}, id="early"),
        INITIALIZE,
        add_header(b"{not json"),
        add_header(b"[1]"),
        encode_message("textDocument/didChange", {"textDocument": 1}),
        encode_message("textDocument/hover", {"position": "here"}, id="invalid"),
        encode_message("no/such", {}, id="unknown"),
        add_header(b'{"jsonrpc": "2.0", "id": [], "method": 3}'),
        encode_message("$/cancelRequest", {"id": 99}),
        encode_message("shutdown", id="end"),
        encode_message("textDocument/hover", {}, id="late"),
        encode_message("exit"),
    ]
    status, responses = run_server(stream)
    assert [(response["id"], response.get("error", {}).get("code")) for response in responses] == [
        ("early", ErrorCodes.ServerNotInitialized),
        ("start", None),
        (None, ErrorCodes.ParseError),
        (None, ErrorCodes.InvalidRequest),
        ("invalid", ErrorCodes.InvalidParams),
        ("unknown", ErrorCodes.MethodNotFound),
        (None, ErrorCodes.InvalidRequest),
        ("end", None),
        ("late", ErrorCodes.InvalidRequest),
    ]
    assert status == 0


def test_server_exits_without_output_when_the_client_disconnects():
    item = {"uri": "untitled:a", "languageId": "python", "version": 1, "text": make_large_module()}
    pipe = subprocess.PIPE
    with subprocess.Popen([IR_LSP, "server"], stdin=pipe, stdout=pipe, stderr=pipe) as server:
        server.stdin.write(INITIALIZE + encode_message("textDocument/didOpen", {"textDocument": item}))
        server.stdin.flush()
        server.stdout.readline()
        server.stdout.close()
        server.stdin.close()
        assert (server.wait(60), server.stderr.read()) == (1, b"")


def test_unknown_enumeration_values_and_client_process_id_are_accepted():
    text_document = {
        "hover": {"contentFormat": ["asciidoc"]},
        "completion": {"completionItemKind": {"valueSet": [1, 99]}, "insertTextMode": 9},
        "documentSymbol": {"symbolKind": {"valueSet": [99]}, "tagSupport": {"valueSet": [9]}},
        "publishDiagnostics": {"tagSupport": {"valueSet": [9]}},
        "rename": {"prepareSupportDefaultBehavior": 9},
    }
    workspace = {"workspaceEdit": {"failureHandling": "retry", "resourceOperations": ["copy"]}}
    capabilities = {"textDocument": text_document, "workspace": workspace}
    position = {"textDocument": {"uri": "untitled:a"}, "position": {"line": 0, "character": 0}}
    messages = [
        encode_message("initialize", {"processId": None, "trace": "compact", "capabilities": capabilities}, id=1),
        encode_message("textDocument/completion", {**position, "context": {"triggerKind": 9}}, id=2),
        encode_message("shutdown", id=3),
        encode_message("exit"),
    ]
    status, responses = run_server(messages, "--stdio", "--clientProcessId=123")
    assert [(response["id"], response.get("error")) for response in responses] == [(1, None), (2, None), (3, None)]
    assert status == 0


def test_no_private_member_of_pygls_is_used():
    source = (REPOSITORY / "ir_lsp/server/transport.py").read_text()
    pygls_protocol = LanguageServer("name", "version").protocol
    private_members = {name for name in dir(pygls_protocol) if re.match("_[a-z]", name)}
    assert "_send_data" in private_members
    assert not private_members & set(re.findall(r"\w+", source))


def test_every_library_that_the_server_imports_is_declared():
    requirements = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    paths = (REPOSITORY / "ir_lsp/server").glob("*.py")
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    libraries = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"ir_lsp"}
    assert {"pygls"} <= libraries <= declared
