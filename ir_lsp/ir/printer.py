"""Prints TensorIR as TVMScript for messages and previews, and records the offsets of each statement."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ir_lsp.arith.expr import Expr, Range, collect_variables
from ir_lsp.arith.ops import add, get_const_int
from ir_lsp.arith.printer import format_expr, format_expr_tuple, format_subscript
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.ir.tir import (
    Annotations,
    Assert,
    Attr,
    Axis,
    AxisKind,
    Bind,
    Block,
    Body,
    Buffer,
    Declare,
    Evaluate,
    For,
    If,
    Jump,
    LoopKind,
    PrimFunc,
    Region,
    Stmt,
    Store,
    UnknownStmt,
    While,
)

_INDENT = "    "
_AXIS_LETTERS = {AxisKind.SPATIAL: "S", AxisKind.REDUCE: "R"}
_STATEMENT_KINDS: dict[type[Stmt], str] = {
    For: "for",
    Block: "block",
    Store: "store",
    If: "if",
    While: "while",
    Bind: "bind",
    Declare: "declare",
    Attr: "attr",
    Assert: "assert",
    Evaluate: "evaluate",
    Jump: "jump",
    UnknownStmt: "unknown",
}


class PrinterConfig(NamedTuple):
    """The names that differ between releases."""

    block: str
    block_attr: str
    block_allocation: str
    decorator: str


CLASSIC = PrinterConfig("T.block", "T.block_attr", "T.alloc_buffer", "@T.prim_func")
CURRENT = PrinterConfig("T.sblock", "T.sblock_attr", "T.sblock_alloc_buffer", "@T.prim_func(s_tir=True)")


class PrintResult(NamedTuple):
    text: str
    offsets: Mapping[Stmt, tuple[int, int]]  # of a loop's variable, a block's call, or another statement's header


def print_statements(body: Body, config: PrinterConfig) -> PrintResult:
    """Print `body` without the `T.reads` and `T.writes` of its blocks."""
    printer = _Printer(config, prints_regions=False)
    printer.print_body(body, 0)
    return PrintResult("\n".join(printer.lines), printer.offsets)


def print_function(function: PrimFunc, config: PrinterConfig) -> str:
    printer = _Printer(config, prints_regions=True)
    parameters = ", ".join(
        f"{parameter.name}: "
        + (
            f"T.Buffer({_format_buffer_arguments(parameter)})"
            if isinstance(parameter, Buffer)
            else f"T.{parameter.dtype}"
        )
        for parameter in function.parameters
    )
    printer.print_line(0, config.decorator)
    printer.print_line(0, f"def {function.name}({parameters}):")
    match function.body:
        case (Block(name="root", axes=()) as root,) if not (root.reads or root.writes or root.annotations):
            printer.print_block_contents(root, 1)
        case _:
            printer.print_body(function.body, 1)
    return "\n".join(printer.lines)


def get_statement_kind(stmt: Stmt) -> str:
    """Return the word that messages use for the kind of `stmt`, such as `if`."""
    return _STATEMENT_KINDS[type(stmt)]


def format_range(bounds: Range) -> str:
    """Format `bounds` as a subscript: `i` or `i:i + 4`."""
    return (
        format_expr(bounds.min)
        if get_const_int(bounds.extent) == 1
        else f"{format_expr(bounds.min)}:{format_expr(_compute_range_end(bounds))}"
    )


def format_region(region: Region) -> str:
    return format_subscript(region.buffer.name, map(format_range, region.ranges))


def _compute_range_end(bounds: Range) -> Expr:
    return add(bounds.min, bounds.extent)


def _format_range_arguments(bounds: Range) -> str:
    return (
        format_expr(bounds.extent)
        if get_const_int(bounds.min) == 0
        else f"{format_expr(bounds.min)}, {format_expr(_compute_range_end(bounds))}"
    )


def _format_buffer_arguments(buffer: Buffer) -> str:
    shape = "(...)" if buffer.shape is None else format_expr_tuple(buffer.shape)
    scope = "" if buffer.scope in ("global", None) else f", scope={_format_value(buffer.scope)}"
    return f"{shape}, {_format_value(buffer.dtype or ...)}{scope}"


def _format_value(value: object) -> str:
    if isinstance(value, Expr):
        return format_expr(value)
    if isinstance(value, str):
        return quote_string(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_format_value(key)}: {_format_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_value, value))}]"
    return repr(value) if isinstance(value, int | float) else "..."


def _format_keywords(**values: Annotations | Expr | str | None) -> str:
    return "".join(f", {name}={_format_value(value)}" for name, value in values.items() if value)


def _is_plain_serial_loop(loop: For) -> bool:
    return loop.kind is LoopKind.SERIAL and not loop.annotations and loop.step is None


def _collect_grid_loops(loop: For) -> list[For]:
    """Return `loop` and the directly nested loops that can be printed with it as one `T.grid`."""
    loops = [loop]
    while _is_grid_loop(loops[-1]) and len(loops[-1].body) == 1:
        inner = loops[-1].body[0]
        if not isinstance(inner, For) or not _is_grid_loop(inner):
            break
        if any(outer.var in collect_variables(inner.domain.extent) for outer in loops):
            break
        loops.append(inner)
    return loops


def _is_grid_loop(loop: For) -> bool:
    return _is_plain_serial_loop(loop) and get_const_int(loop.domain.min) == 0


def _format_loop_iterable(loops: Sequence[For]) -> str:
    loop = loops[0]
    if len(loops) > 1:
        return f"T.grid({', '.join(format_expr(grid_loop.domain.extent) for grid_loop in loops)})"
    if _is_plain_serial_loop(loop):
        return f"range({_format_range_arguments(loop.domain)})"
    keywords = _format_keywords(thread=loop.thread, step=loop.step, annotations=loop.annotations)
    return f"T.{loop.kind.value}({_format_range_arguments(loop.domain)}{keywords})"


def _format_simple_statement(stmt: Stmt) -> str:
    match stmt:
        case Store():
            return f"{format_subscript(stmt.buffer.name, map(format_expr, stmt.indices))} = {format_expr(stmt.value)}"
        case Bind():
            return f"{stmt.var.name} = {format_expr(stmt.value)}"
        case Declare():
            call = "T.alloc_buffer" if stmt.allocates else "T.decl_buffer"
            return f"{stmt.buffer.name} = {call}({_format_buffer_arguments(stmt.buffer)})"
        case Assert():
            return f"assert {format_expr(stmt.condition)}"
        case Evaluate():
            return f"T.evaluate({format_expr(stmt.value)})"
        case Jump():
            return f"{stmt.keyword} {format_expr(stmt.value)}" if stmt.value else stmt.keyword
    return "..."


class _Printer:
    def __init__(self, config: PrinterConfig, prints_regions: bool) -> None:
        self.config, self.prints_regions = config, prints_regions
        self.lines: list[str] = []
        self.offsets: dict[Stmt, tuple[int, int]] = {}
        self.length = 0
        self.loop_domains: dict[Expr, Range] = {}

    def print_line(self, depth: int, *parts: str | tuple[Stmt, str]) -> None:
        """Append a line. For a part `(stmt, text)`, record the offsets of `text` as those of `stmt`."""
        text = _INDENT * depth
        for part in parts:
            start = self.length + len(text)
            text += part if isinstance(part, str) else part[1]
            if not isinstance(part, str):
                self.offsets[part[0]] = start, self.length + len(text)
        self.lines.append(text)
        self.length += len(text) + 1

    def print_body(self, body: Body, depth: int) -> None:
        for stmt in body:
            self.print_statement(stmt, depth)
        if not body:
            self.print_line(depth, "pass")

    def print_compound_statement(self, depth: int, stmt: Stmt, keyword: str, header: str, body: Body) -> None:
        self.print_line(depth, f"{keyword} ", (stmt, header), ":")
        self.print_body(body, depth + 1)

    def print_statement(self, stmt: Stmt, depth: int) -> None:
        match stmt:
            case For():
                self.print_loops(_collect_grid_loops(stmt), depth)
            case Block():
                self.print_line(depth, "with ", (stmt, f"{self.config.block}({quote_string(stmt.name)})"), ":")
                self.print_block_contents(stmt, depth + 1)
            case If():
                self.print_compound_statement(depth, stmt, "if", format_expr(stmt.condition), stmt.body)
                if stmt.orelse:
                    self.print_line(depth, "else:")
                    self.print_body(stmt.orelse, depth + 1)
            case While():
                self.print_compound_statement(depth, stmt, "while", format_expr(stmt.condition), stmt.body)
            case Attr():
                node = _format_value(stmt.thread or stmt.node)
                call = f"T.launch_thread({node}" if stmt.thread else f"T.attr({node}, {quote_string(stmt.key)}"
                self.print_compound_statement(depth, stmt, "with", f"{call}, {format_expr(stmt.value)})", stmt.body)
            case _:
                self.print_line(depth, (stmt, _format_simple_statement(stmt)))

    def print_loops(self, loops: Sequence[For], depth: int) -> None:
        parts: list[str | tuple[Stmt, str]] = []
        for loop in loops:
            parts += (", " if parts else "for ", (loop, loop.var.name))
            self.loop_domains[loop.var] = loop.domain
        self.print_line(depth, *parts, f" in {_format_loop_iterable(loops)}:")
        self.print_body(loops[-1].body, depth + 1)

    def print_block_contents(self, block: Block, depth: int) -> None:
        self.print_axes(block.axes, depth)
        if block.predicate is not None:
            self.print_line(depth, f"T.where({format_expr(block.predicate)})")
        for call, regions in (("T.reads", block.reads), ("T.writes", block.writes)):
            if regions and self.prints_regions:
                self.print_line(depth, f"{call}({', '.join(map(format_region, regions))})")
        if block.annotations:
            self.print_line(depth, f"{self.config.block_attr}({_format_value(block.annotations)})")
        for buffer in block.allocations:
            self.print_line(
                depth, f"{buffer.name} = {self.config.block_allocation}({_format_buffer_arguments(buffer)})"
            )
        for buffer, source in block.matches:
            self.print_line(
                depth, f"{buffer.name} = T.match_buffer({format_region(source)}, {_format_buffer_arguments(buffer)})"
            )
        if block.init is not None:
            self.print_line(depth, "with T.init():")
            self.print_body(block.init, depth + 1)
        self.print_body(block.body, depth)

    def print_axes(self, axes: Sequence[Axis], depth: int) -> None:
        if len(axes) > 1 and all(
            axis.kind in _AXIS_LETTERS and self.loop_domains.get(axis.binding) == axis.domain for axis in axes
        ):
            names = ", ".join(axis.var.name for axis in axes)
            letters = "".join(_AXIS_LETTERS[axis.kind] for axis in axes)
            self.print_line(
                depth, f'{names} = T.axis.remap("{letters}", {_format_value([axis.binding for axis in axes])})'
            )
            return
        for axis in axes:
            domain = (
                _format_range_arguments(axis.domain)
                if get_const_int(axis.domain.min) == 0
                else f"({_format_range_arguments(axis.domain)})"
            )
            self.print_line(depth, f"{axis.var.name} = T.axis.{axis.kind.value}({domain}, {format_expr(axis.binding)})")
