"""Turns a builder into a `PrimFunc`: adds the root block and attributes, and runs the whole-function checks."""

from collections.abc import Iterator

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Fix, RelatedLocation
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.builder import PrimFuncBuilder
from ir_lsp.dialects.tir.rebinding import check_lost_assignments
from ir_lsp.dialects.tir.region_inference_checks import check_local_buffer_uses, check_pointer_uses
from ir_lsp.dialects.tir.scope_ids import check_scope_extents
from ir_lsp.dialects.tir.verifier import Verifier
from ir_lsp.ir.tir import Block, Body, Buffer, PrimFunc
from ir_lsp.passes.registry import run_function_passes
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.decorator_options import accepts_options, has_option, make_option_edit


def finalize_function(builder: PrimFuncBuilder, decorator: tree.Decorator | None = None) -> PrimFunc:
    """Close the frames of `builder`, report the diagnostics of the whole function, and return the function.

    `decorator` is the source of `builder.options`, if there is one. The fix for a missing `s_tir=True` edits it.
    """
    ev, frame, body = builder.ev, builder.function, builder.finish_body()
    if builder.first_block is not None:
        body = _add_root_block(body, tuple(frame.allocations), frame.origin)
        if _needs_s_tir_option(builder):
            ev.sink.report_diagnostic(_make_s_tir_diagnostic(builder.first_block, decorator))
    if not builder.options.get("private") and "global_symbol" not in frame.annotations:
        frame.annotations.add_entry("global_symbol", frame.name, frame.origin)
    parameters = tuple(frame.matches.get(parameter, parameter) for parameter in frame.parameters)
    function = PrimFunc(
        frame.name, frame.origin, parameters, body, frame.annotations, builder.is_complete, builder.macro_block
    )
    with ev.enter_frame(ev.interpreter, ev.scope, frame.origin.line):  # a check that hits a limit reports this line
        for diagnostic in _check_finalized_function(builder, function):
            ev.sink.report_diagnostic(diagnostic)
    function.is_complete &= not builder.has_errors
    return function


def _check_finalized_function(builder: PrimFuncBuilder, function: PrimFunc) -> Iterator[Diagnostic]:
    release, options, frame, body = builder.ev.release, builder.options, builder.function, function.body
    buffers = [parameter for parameter in function.parameters if isinstance(parameter, Buffer)]
    infers_regions = options.get("s_tir") or not release.may_support(feature_gates.TIRX_PARSER)
    is_verified = options.get("check_well_formed") is True
    if infers_regions and function.is_complete and not builder.has_errors:
        if builder.uses_pointers:
            yield from check_pointer_uses(body, {buffer.data: buffer for buffer in buffers})
        if is_verified and release.supports(feature_gates.TIRX_PARSER):
            yield from check_local_buffer_uses(body)
    if is_verified and builder.scope_extents and builder.kernel_count == 1 and options.get("s_tir") is False:
        yield from check_scope_extents(builder.scope_extents)
    if is_verified:
        verifier = Verifier(release, None if builder.may_define_anything else builder.escaped, frame.displaced_buffers)
        yield from verifier.verify_function(frame.parameters, buffers, body)
    if builder.rebindings:
        yield from check_lost_assignments(body, builder.rebindings)
    yield from run_function_passes(function)


def _needs_s_tir_option(builder: PrimFuncBuilder) -> bool:
    options = builder.options
    if options.get("s_tir") is not False or not builder.ev.release.supports(feature_gates.TIRX_PARSER):
        return False
    is_verified = options.get("check_well_formed") is True and "s_tir" not in builder.function.annotations
    return builder.has_block_allocation or is_verified


def _add_root_block(body: Body, allocations: tuple[Buffer, ...], origin: Span) -> Body:
    has_root = len(body) == 1 and isinstance(body[0], Block) and not body[0].axes and not allocations
    return body if has_root else (Block(origin, "root", (), body, (), (), allocations=allocations),)


def _make_s_tir_diagnostic(use: Span, decorator: tree.Decorator | None) -> Diagnostic:
    summary = f"{use.text.partition('(')[0]} needs a function that is declared with s_tir=True"
    if decorator is None:
        return Diagnostic(rules.TIR_NEEDS_S_TIR, use, summary)
    location = RelatedLocation(decorator.span, "Decorator", "", "without s_tir=True")
    return Diagnostic(rules.TIR_NEEDS_S_TIR, use, summary, locations=[location], fix=_make_s_tir_fix(decorator))


def _make_s_tir_fix(decorator: tree.Decorator) -> Fix | None:
    if not accepts_options(decorator) or has_option(decorator, "s_tir"):
        return None
    return Fix("Add s_tir=True", [make_option_edit(decorator, "s_tir", "True")], is_migration_step=True)
