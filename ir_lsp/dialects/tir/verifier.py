"""TVM's well-formedness check: every variable and buffer is defined, and no block uses an outer loop variable."""

from collections.abc import Iterable, Iterator, Mapping

from ir_lsp.arith.expr import Expr, Opaque, Var, collect_variables
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Edit, Fix, RelatedLocation, quote_string
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.formatting import get_declaration_locations
from ir_lsp.dialects.tir.uses import find_name_uses
from ir_lsp.dialects.tir.variables import IterationVariable, Pointer, ThreadIndex
from ir_lsp.ir.tir import Attr, Bind, Block, Body, Buffer, Declare, For, If, Load, Region, Stmt, Store, UnknownStmt
from ir_lsp.ir.walk import flatten_ranges, get_accessed_regions, get_children, get_direct_expressions
from ir_lsp.libraries.release import VersionRange
from ir_lsp.source.span import Span

type Definable = Var | Buffer


class Verifier:
    def __init__(
        self, release: VersionRange, assumed: Iterable[Definable] | None, displaced_buffers: Mapping[Buffer, Span]
    ) -> None:
        """Unanalyzed code may have defined the variables and buffers in `assumed`. None disables that whole check."""
        self._release, self._displaced_buffers = release, displaced_buffers
        self._checks_definitions = assumed is not None
        self._assumed = set(assumed or ())
        # In definition order. The value of a loop variable is `len(self._blocks)` at its loop.
        self._defined: dict[Definable, int | None] = {}
        self._blocks: list[Block] = []  # the enclosing blocks that have axes
        self._diagnostics: list[Diagnostic] = []
        self._captured: dict[tuple[Block, Var], list[Span]] = {}

    def verify_function(
        self, parameters: Iterable[Definable], buffers: list[Buffer], body: Body
    ) -> Iterator[Diagnostic]:
        self._defined.update(dict.fromkeys(parameters))
        self._match_buffers(buffers)
        self._visit_body(body)
        yield from self._diagnostics
        for (block, var), spans in self._captured.items():
            yield _make_captured_variable_diagnostic(block, var, spans)

    # Definitions

    def _add_definition(self, subject: Definable) -> None:
        self._defined.setdefault(subject)

    def _truncate_definitions(self, count: int) -> None:
        """Keep only the first `count` definitions."""
        while len(self._defined) > count:
            self._defined.popitem()

    def _match_buffers(self, buffers: list[Buffer]) -> None:
        """Declare matched `buffers`. A match defines each variable that is a size, a stride or the offset."""
        is_compound = self._release.may_support(feature_gates.COMPOUND_SIZES_DEFINE_VARIABLES)
        for buffer in buffers:
            compound = collect_variables(*buffer.shape or ()) if is_compound else ()
            for field in (buffer.data, *_get_layout_expressions(buffer), *compound):
                if isinstance(field, Var):
                    self._add_definition(field)
        for buffer in buffers:
            self._declare_buffer(buffer, allocates=True)

    def _declare_buffer(self, buffer: Buffer, allocates: bool) -> None:
        if allocates:
            self._add_definition(buffer.data)
        outer_blocks, self._blocks = self._blocks, []  # the sizes of a buffer may use any loop variable
        self._visit_expressions((buffer.data, *_get_layout_expressions(buffer)), buffer.origin)
        self._blocks = outer_blocks
        self._add_definition(buffer)

    # Statements

    def _visit_body(self, body: Body) -> None:
        count = len(self._defined)
        for statement in body:
            self._visit_statement(statement)
        self._truncate_definitions(count)

    def _visit_statement(self, statement: Stmt) -> None:
        count = len(self._defined)
        if isinstance(statement, Block):
            self._visit_block(statement)
            return self._truncate_definitions(count)
        self._visit_expressions(get_direct_expressions(statement), statement.origin)
        match statement:
            case Store():
                if statement.buffer not in self._defined:
                    self._report_undeclared_buffer(statement.buffer, statement.origin)
            case For():
                self._defined[statement.var] = len(self._blocks)
                self._visit_body(statement.body)
                self._truncate_definitions(count)
            case Bind():
                self._add_definition(statement.var)
            case Declare():
                self._declare_buffer(statement.buffer, statement.allocates)
            case If():
                self._visit_body(statement.body)
                self._visit_body(statement.orelse)
            case Attr(node=ThreadIndex() as thread, key="thread_extent" | "virtual_thread"):
                self._add_definition(thread)
                self._visit_body(statement.body)
                self._truncate_definitions(count)
            case UnknownStmt():  # its definitions may stay in scope after it
                for inner in statement.body:
                    self._visit_statement(inner)
            case _:
                if isinstance(statement, Attr) and isinstance(statement.node, Expr):
                    self._visit_expressions([statement.node], statement.origin)
                self._visit_body(get_children(statement))
        return None

    def _visit_block(self, block: Block) -> None:
        for axis in block.axes:
            self._visit_expressions([axis.binding], axis.origin)
        if block.predicate is not None:
            self._visit_expressions([block.predicate], block.predicate.origin or block.origin)
        outer_blocks, self._blocks = self._blocks, []
        for axis in block.axes:
            self._visit_expressions(axis.domain, axis.origin)
            self._add_definition(axis.var)
        self._blocks = [*outer_blocks, block] if block.axes else outer_blocks
        for buffer in block.allocations:
            self._declare_buffer(buffer, allocates=True)
        for match in block.matches:
            self._visit_region(match.source)
            self._match_buffers([match.buffer])
        for region in get_accessed_regions(block):
            self._visit_region(region)
        self._visit_body(block.init or ())
        self._visit_body(block.body)
        self._blocks = outer_blocks

    def _visit_region(self, region: Region) -> None:
        if region.buffer not in self._defined:
            self._report_undeclared_buffer(region.buffer, region.origin)
        self._visit_expressions(flatten_ranges(region.ranges), region.origin)

    # Uses

    def _visit_expressions(self, roots: Iterable[Expr], span: Span | None) -> None:
        defined, depth = self._defined, len(self._blocks)
        for root in roots:
            pending = [root]
            for node in pending:
                if node.operands:
                    pending += node.operands
                if isinstance(node, Load):
                    if node.buffer not in defined:
                        self._report_undeclared_buffer(node.buffer, span)
                elif not isinstance(node, Var):
                    continue
                elif node not in defined:
                    self._report_undefined_variable(node, root, span)
                elif (loop_depth := defined[node]) is not None and loop_depth < depth:
                    self._captured.setdefault((self._blocks[-1], node), []).extend(
                        find_name_uses(node.name, root, span)
                    )

    def _should_report(self, subject: Definable) -> bool:
        """Whether to report `subject` as undefined. It returns True at most once for each subject."""
        should_report = self._checks_definitions and subject not in self._assumed and not isinstance(subject, Opaque)
        self._assumed.add(subject)
        return should_report

    def _report_undefined_variable(self, var: Var, root: Expr, statement: Span | None) -> None:
        if not self._should_report(var):
            return
        for span in find_name_uses(var.name, root, statement)[:1]:
            name = var.name or "a new variable"
            summary = f"{name} has no value here"
            self._diagnostics.append(
                Diagnostic(
                    rules.TIR_UNDEFINED_VARIABLE,
                    span,
                    summary,
                    locations=get_declaration_locations(var),
                    help=_suggest_definition(var),
                )
            )

    def _report_undeclared_buffer(self, buffer: Buffer, statement: Span | None) -> None:
        if not self._should_report(buffer):
            return None
        is_view = buffer.data in self._defined or not (isinstance(buffer.data, Pointer) and buffer.data.owner is buffer)
        if is_view and not self._release.supports(feature_gates.BUFFERS_NEED_DECLARING):
            self._assumed.remove(buffer)
            return self._visit_expressions((buffer.data, *_get_layout_expressions(buffer)), buffer.origin)
        if handle := self._displaced_buffers.get(buffer):
            summary = f"{handle.text} is matched a second time, which leaves {buffer.display_name} with no parameter"
            help_text = "give each T.match_buffer a parameter of its own"
            self._diagnostics.append(
                Diagnostic(
                    rules.TIR_MATCH_BUFFER, handle, summary, locations=get_declaration_locations(buffer), help=help_text
                )
            )
            return None
        for span in find_name_uses(buffer.name, None, statement)[:1]:
            summary = f"{buffer.display_name} is neither a parameter nor allocated or declared before this use"
            help_text = (
                "T.Buffer only describes a buffer: make one with T.decl_buffer, T.alloc_buffer or T.match_buffer"
            )
            self._diagnostics.append(
                Diagnostic(
                    rules.TIR_UNDECLARED_BUFFER,
                    span,
                    summary,
                    locations=get_declaration_locations(buffer),
                    help=help_text,
                )
            )
        return None


def _get_layout_expressions(buffer: Buffer) -> tuple[Expr, ...]:
    return (*(buffer.shape or ()), *buffer.strides, *([buffer.elem_offset] if buffer.elem_offset else []))


def _suggest_definition(var: Var) -> str:
    if isinstance(var, ThreadIndex):
        return f"it has a value only under T.launch_thread({var.display_name}, extent)"
    if isinstance(var, IterationVariable):
        return "the bindings and the predicate of a block are written in the variables around it, not in its own axes"
    if var.name == "elem_offset":
        return "offset_factor makes the offset a variable, which only a matched buffer defines"
    return "make it a parameter, or a size in the shape of a parameter's buffer"


def _make_captured_variable_diagnostic(block: Block, var: Var, spans: list[Span]) -> Diagnostic:
    axis = next((axis.var for axis in block.axes if axis.binding is var and axis.var.name != var.name), None)
    help_text, fix = f"bind it to an axis first: v = T.axis.spatial(extent, {var.display_name})", None
    if axis is not None:
        help_text = f"write {axis.name}, the axis that is bound to it"
        if all(span.text == var.name for span in spans):
            fix = Fix(f"Change to {axis.name}", [Edit(span, axis.name) for span in dict.fromkeys(spans)])
    location = RelatedLocation(block.origin, "Block", quote_string(block.name), "it declares axes")
    return Diagnostic(
        rules.TIR_LOOP_VARIABLE_IN_BLOCK,
        min(spans, key=lambda span: span.range),
        t"the loop variable {var.display_name} is used inside {location}, "
        t"which may access outer loops only through its axes",
        locations=[*get_declaration_locations(var), location],
        help=help_text,
        fix=fix,
    )
