"""Runs `probe` in another interpreter, and encodes its output as the columns of `api.tsv`."""

import json
import subprocess
from pathlib import Path

from ir_lsp.libraries import api_table
from ir_lsp.libraries.signature import OPAQUE_DEFAULT, Parameter, Signature, encode_parameter
from ir_lsp.libraries.tvm.extract.probe.signatures import ProbedSignature
from ir_lsp.libraries.tvm.extract.probe.walk import ProbedMember
from ir_lsp.syntax.tree import ParameterKind

type Entry = tuple[str, str]
"""The flags and the parameters of a row."""
type Sections = dict[str, dict[str, Entry]]


def run_probe(python: Path, *source_directory: str) -> Sections:
    """Describe the TVM that is installed for `python`, or the one in `source_directory`."""
    command = [str(python.absolute()), "-m", "probe", *source_directory]
    output = subprocess.run(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, check=True).stdout
    return {
        key: {name: _encode_member(member) for name, member in members.items()}
        for key, members in json.loads(output).items()
    }


def convert_signature(signature: ProbedSignature) -> Signature:
    return tuple(
        Parameter(
            parameter["name"],
            ParameterKind(parameter["kind"]),
            parameter["is_required"],
            parameter.get("default", OPAQUE_DEFAULT),
            parameter["annotation"],
        )
        for parameter in signature
    )


def _encode_member(member: ProbedMember) -> Entry:
    if "link" in member:
        return api_table.LINK + member["link"], ""
    signature = member.get("signature")
    flags = [api_table.CLOSED] * member.get("is_closed", False) + [api_table.CALLABLE] * (signature is not None)
    return " ".join(flags), "\t".join(map(encode_parameter, convert_signature(signature or ())))
