"""A notebook's code cells as one program, with IPython's syntax masked by text of the same length.

A prefix that IPython removes, such as a prompt, is masked with spaces and a form feed: Python counts indentation from
the last form feed.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from keyword import iskeyword
from typing import NamedTuple

from ir_lsp.source.line_index import LineIndex
from ir_lsp.source.source_text import SourceSegment, SourceText

_PYTHON_CELL_MAGICS = {"capture", "debug", "prun", "time", "timeit"}  # the rest of their cell is Python
_LINE_MAGICS = """
    alias alias_magic autoawait autocall automagic autoreload autosave bookmark cat cd clear cls code_wrap colors conda
    config connect_info copy cp ddir debug dhist dirs doctest_mode echo ed edit env gui hist history killbgscripts ldir
    less lf lk ll load load_ext loadpy logoff logon logstart logstate logstop ls lsmagic lx macro magic mamba man
    matplotlib micromamba mkdir more mv notebook page pastebin pdb pdef pdoc pfile pinfo pinfo2 pip popd pprint
    precision prun psearch psource pushd pwd pycat pylab qtconsole quickref recall rehashx reload_ext ren rep rerun
    reset reset_selective rm rmdir run save sc set_env store sx system tb time timeit unalias unload_ext uv who who_ls
    whos xdel xmode
"""
_BINDING_MAGICS = r"(?:run|store|load|loadpy|pylab|sc|macro)\b"
_REST_OF_LINE = r"(?:\\\r?\n|[^\r\n])*+"

_MARGIN = re.compile(r"(?:\A|(?<=[\r\n]))[ \t\f]*+(?=\S)")
_DOCTEST_PROMPT = re.compile(r"[ \t\f]*+(?:>>>|\.\.\.(?!:|\.+:))[ \t]?")
_IPYTHON_PROMPT = re.compile(r"[ \t\f]*+(?:(?:\[nav\] |\[ins\] )?In \[\d+\]: |\.{3,}: ?)")
_CELL_MAGIC = re.compile(r"\s*+%%(?!\w+\?)(\S*)([^\r\n]*)")
# In a cell of one line, a magic needs no `%`. An assignment, call, subscript or attribute access is Python.
_AUTOMAGIC = re.compile(
    rf"\s*+((?P<name>{'|'.join(_LINE_MAGICS.split())})(?![\w.(\[])(?![ \t]*(?:[-+*/%@&|^<>]*=|[,:(]))[^\r\n]*+)"
)
_BINDS_UNKNOWN_NAMES = re.compile(rf"^[ \t\f]*%{_BINDING_MAGICS}", re.MULTILINE)
_TIME_MAGIC = re.compile(r"([ \t\f]*+)(?:%time[ \t]++(?:--no-raise-error[ \t]++)?)+(?=[^\s#-])")
_COMPOUND_STATEMENT = re.compile(r"(?:for|while|if|with|try|def|class|async)\b")
_MAGIC_STATEMENT = re.compile(
    rf"""[ \t\f]*+(
        [%!?,;/]{_REST_OF_LINE}
      | (?:pip|conda|cd|ls|cat)[ \t]+(?!(?:if|in|is|and|or|not)\b)\w{_REST_OF_LINE}
    )""",
    re.VERBOSE,
)
_TOKEN = re.compile(
    r"""(?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<end>\r\n?|\n|\Z) | \\\r?\n | \#[^\r\n]*
      | (?P<quote>\"\"\"|''')(?:\\.|.)*?(?:(?P=quote)|\Z) | "(?:\\.|[^"\\\r\n])*" | '(?:\\.|[^'\\\r\n])*'
      | (?<![-+*/%@&|^<>=!:])=[ \t]*+(?P<magic_value>(?=%[^\W\d]|%[ \t]|!(?!=)))
      | (?P<help>(?<=[\w*\]])\?\??[ \t]*+(?![^\r\n]))""",
    re.VERBOSE | re.DOTALL,
)


class Cell(NamedTuple):
    name: str
    number: int
    lines: LineIndex


def join_notebook_cells(cells: Iterable[Cell]) -> SourceText:
    """Concatenate the masked `cells`. Masking preserves offsets, so one maps to its cell by subtraction."""
    pieces, parts, start = [], [], 0
    for cell in cells:
        pieces.append(_preprocess_cell(cell.lines.text))
        parts.append(SourceSegment(cell.name, cell.lines, start, cell.number))
        start += len(pieces[-1])
    return SourceText("".join(pieces), parts)


@lru_cache(maxsize=1024)
def _preprocess_cell(cell: str) -> str:
    header, body, footer = "", _replace_margin(_replace_prompts(_replace_margin(cell))), "\n"
    while magic := _CELL_MAGIC.match(body):
        name, arguments = magic.groups()
        outputs = re.findall(r"(?<!\S)(\w+)" if name == "capture" else r"--(?:out|err|proc)[ =](\w+)", arguments)
        footer += "".join(f"{output} = _\n" for output in outputs if output.isidentifier() and not iskeyword(output))
        if name not in _PYTHON_CELL_MAGICS:
            header, body = header + _replace_with_spaces(body), ""
            break
        header, body = header + _replace_with_spaces(magic[0]), _replace_margin(body[magic.end() :])
    if (automagic := _AUTOMAGIC.match(body)) and not body[automagic.end() :].strip():
        start = automagic.start("name")
        body = body[:start] + _replace_with_placeholder(body[start:], "0")
        binds_unknown_names = re.fullmatch(_BINDING_MAGICS, automagic["name"])
    else:
        binds_unknown_names = _BINDS_UNKNOWN_NAMES.search(body)
    return header + _replace_magics(body) + footer + ("from _ import *\n" if binds_unknown_names else "")


def _replace_prompts(cell: str) -> str:
    """Mask the prompts of `cell`.

    A `>>>` in a string or in brackets is kept, unless its statement starts with a prompt.
    """
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", cell)
    if any(map(_IPYTHON_PROMPT.match, [line for line in lines if line.strip()][:2])):
        prompt, start = _IPYTHON_PROMPT, 0
    elif ">>>" in cell:
        prompt, start = _DOCTEST_PROMPT, 0
        while start < len(cell) and not re.compile(r"[ \t\f]*+>>>").match(cell, start):
            start = _scan_statement(cell, start)[0]
    else:
        return cell
    offset = 0
    for index, line in enumerate(lines):
        if offset >= start and (match := prompt.match(line)):
            lines[index] = _make_prefix_mask(match.end()) + line[match.end() :]
        offset += len(line)
    return "".join(lines)


def _replace_margin(cell: str) -> str:
    """Mask the margin that IPython removes: the common indentation, or before version 9 that of the first line."""
    indents = [indent.rpartition("\f")[2] for indent in _MARGIN.findall(cell)]
    first_is_comment = cell.lstrip().startswith("#")
    margin = min(indents if first_is_comment else indents[:1], key=len, default="")
    if not margin:
        return cell

    def replace_indent(match: re.Match[str]) -> str:
        indent = match[0].rpartition("\f")[2]
        if not indent.startswith(margin):
            return match[0]
        return _make_prefix_mask(len(match[0]) - len(indent) + len(margin)) + indent[len(margin) :]

    return _MARGIN.sub(replace_indent, cell)


def _replace_magics(cell: str) -> str:
    pieces, start = [], 0
    while start < len(cell):
        if timed := _TIME_MAGIC.match(cell, start):
            indent, start = timed[1], timed.end()
            length = len(timed[0]) - len(indent)
            is_compound = _COMPOUND_STATEMENT.match(cell, start)
            pieces.append(_make_prefix_mask(length) + indent if is_compound else indent + "0;".ljust(length))
        magic = _MAGIC_STATEMENT.match(cell, start) or (timed and _AUTOMAGIC.match(cell, start))
        if magic:
            pieces.append(cell[start : magic.start(1)] + _replace_with_placeholder(magic[1], "0"))
            start = magic.end()
        end, masked = _scan_statement(cell, start)
        pieces.append(masked)
        start = end
    return "".join(pieces)


def _scan_statement(cell: str, start: int) -> tuple[int, str]:
    """Returns the end offset of the statement, and its text with `x = !command` or `name?` masked.

    Inside brackets or a string, a line that starts with `%` or `!=` is not a magic.
    """
    depth = 0
    for token in _TOKEN.finditer(cell, start):
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        if depth > 0:
            continue
        if token.lastgroup == "end":
            return token.end(), cell[start : token.end()]
        if token.lastgroup == "help":
            statement = cell[start : token.end()]
            code = statement.lstrip()
            return token.end(), statement.removesuffix(code) + _replace_with_placeholder(code, "0")
        if token.lastgroup == "magic_value" and (value := re.compile(_REST_OF_LINE).match(cell, token.end())):
            return value.end(), cell[start : token.end()] + _replace_with_placeholder(
                value[0], "_"
            )  # IPython binds `_`
    return len(cell), cell[start:]


def _make_prefix_mask(length: int) -> str:
    return "\f".rjust(length)


def _replace_with_placeholder(text: str, placeholder: str) -> str:
    return placeholder + _replace_with_spaces(text[len(placeholder) :])


def _replace_with_spaces(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)
