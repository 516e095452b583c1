"""Runs `InjectCopyIntrin`, which only TVM 0.19 has."""

from tvm import IRModule, TVMError, tir

from tests.oracle.workers.programs import run_program


def _apply_passes(function, passes):
    module = IRModule({"main": function})
    for transform in passes:
        module = transform(module)
    return module["main"]


def _find_regions(function, keys):
    regions = []

    def visit_statement(node):
        if isinstance(node, tir.AttrStmt) and node.attr_key.removeprefix("pragma_") in keys:
            regions.append(node)

    tir.stmt_functor.post_order_visit(function.body, visit_statement)
    return regions


def list_rejected_regions(source, pass_names, keys):
    """Lower each global PrimFunc by `pass_names`, and return the error message of each region that is rejected."""
    passes = [getattr(tir.transform, name)() for name in pass_names]
    messages = []
    for function in run_program(source).values():
        if not isinstance(function, tir.PrimFunc):
            continue
        lowered = _apply_passes(function, passes)
        for region in _find_regions(lowered, keys):
            key = region.attr_key.removeprefix("pragma_")
            try:
                _apply_passes(
                    lowered.with_body(region), [tir.transform.InjectCopyIntrin(key, lambda *_: tir.Evaluate(0))]
                )
            except TVMError as error:
                messages.append(str(error))
    return messages
