"""TVM's dataflow matcher, its built-in codegen patterns, and the detectors behind `InjectCopyIntrin`."""

import functools
import importlib

import tvm
from tvm.relax.analysis import get_var2val
from tvm.relax.backend import get_patterns_with_prefix

from tests.oracle.workers.programs import run_program

_run_cached_program = functools.lru_cache(1)(run_program)


def _match_result(pattern, function):
    """Match as `ExtractArgIdx` does."""
    return bool(pattern.match(function.body.body, get_var2val(function)))


def _match_functions(pattern, source, function_names):
    module = _run_cached_program(source)["Module"]
    return {name: _match_result(pattern, module[name]) for name in function_names}


def _load_backend_patterns(backend):
    importlib.import_module(f"tvm.relax.backend.{'rocm' if backend == 'hipblas' else 'cuda'}.{backend}")
    return reversed(get_patterns_with_prefix(backend))


def match_backend_patterns(backend, source, function_names):
    """Return, by pattern name and in order of registration, the annotation names and the match for each function."""
    results = {}
    for entry in _load_backend_patterns(backend):
        matches = _match_functions(entry.pattern, source, function_names)
        results.setdefault(str(entry.name), []).append((list(map(str, entry.annotation_patterns)), matches))
    return results


def match_helper_pattern(index, source, function_names):
    return _match_functions(_run_cached_program(source)["helped"][index], source, function_names)


def match_graph(source):
    """Match the global `root` against `function`. Return None if TVM's matcher fails."""
    namespace = run_program(source)
    try:
        return _match_result(namespace["root"], namespace["function"])
    except (IndexError, tvm.error.InternalError):
        # TVM reads past the end of a multiply or divide pattern with too few arguments.
        return None


def list_parameter_operands(pattern_name, source):
    """Return the annotation names that `ExtractArgIdx` maps to parameters of the function `f`."""
    _load_backend_patterns(pattern_name.partition(".")[0])
    extract_indices = tvm.get_global_func("relax.contrib.extract_arg_idx")
    return list(map(str, extract_indices(pattern_name, run_program(source)["f"])))


def _get_stored_value(source, flatten):
    """Return the value of the last store of `f`, and the variables of its loops without the outermost."""
    function = run_program(source)["f"]
    if flatten:
        function = tvm.tirx.transform.FlattenBuffer()(tvm.IRModule({"f": function}))["f"]
    stmt, loops = function.body, []
    while not isinstance(stmt, tvm.tirx.BufferStore):
        loops += [stmt.loop_var] if isinstance(stmt, tvm.tirx.For) else []
        stmt = stmt.seq[-1] if isinstance(stmt, tvm.tirx.SeqStmt) else stmt.body
    return stmt.value, loops[1:]


def _run_detector(name, expr, loops):
    """Return its results: an int for a constant, text for any other expression, and None for an absent one."""
    results = tvm.get_global_func(f"sym.{name}")(expr, loops)
    return [None if result is None else getattr(result, "value", str(result)) for result in results]


def detect_strides(source, flatten):
    load, loops = _get_stored_value(source, flatten)
    return _run_detector("DetectLinearEquation", load.indices[0], loops)


def detect_clip_bounds(source, flatten):
    conditional, loops = _get_stored_value(source, flatten)
    return _run_detector("DetectClipBound", conditional.args[0], loops)
