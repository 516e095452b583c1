"""Generates a random schedule step by step, and records TVM's result for each step."""

import random
from itertools import chain, islice
from typing import NamedTuple

from tests.oracle.workers.programs import run_program
from tests.oracle.workers.schedule import block_step_generators  # noqa: F401 - adds to STEP_GENERATORS and WORKLOADS
from tests.oracle.workers.schedule.gpu_prologues import generate_gpu_tiling
from tests.oracle.workers.schedule.step_generators import STEP_GENERATORS, StepCandidates
from tests.schedule.workloads import WORKLOADS, generate_workload

STEPS = 14


class ExecutedStep(NamedTuple):
    """A step, and TVM's result for it."""

    primitive: str
    line: str
    error: tuple = ()  # the class name and message of the exception
    script: str = ""  # the function after it
    names: tuple = ()  # of the function's loops and blocks
    result: object = None
    flags: tuple = ()  # for each block: affine bindings, region cover and stage pipeline


def collect_names(stmt):
    kind = type(stmt).__name__
    if kind == "For":
        return (str(stmt.loop_var.name), *collect_names(stmt.body))
    if kind == "SBlockRealize":
        return (str(stmt.block.name_hint), *collect_names(stmt.block.body))
    inner = stmt.seq if kind == "SeqStmt" else (stmt.then_case, stmt.else_case) if kind == "IfThenElse" else ()
    return tuple(name for child in inner for name in collect_names(child))


def collect_flags(sch, block=None):
    block = block or sch.get_sblock("root")
    block_flags = tuple(map(bool, sch.state._get_cached_flags(sch.get_sref(block))))
    return (block_flags, *(flags for child in sch.get_child_blocks(block) for flags in collect_flags(sch, child)))


def convert_result(sch, value):
    """Convert handles to names, and sampled numbers to their values."""
    kind = type(value).__name__
    if kind in ("list", "Array"):
        return [convert_result(sch, item) for item in value]
    if value is None or (kind == "LoopRV" and sch.get_sref(value).stmt is None):
        return None
    node = sch.get(value)
    return node if isinstance(node, int) else str(node.loop_var.name if kind == "LoopRV" else node.name_hint)


def draw_steps(rng, sch, earlier, favored):
    """Yield primitives and their arguments, each for the current state of `sch`."""
    weights = [weight * (5 if name in favored else 1) for name, (weight, _) in STEP_GENERATORS.items()]
    while True:
        (primitive,) = rng.choices(list(STEP_GENERATORS), weights)
        try:
            arguments = STEP_GENERATORS[primitive][1](StepCandidates(rng, sch, earlier))
        except IndexError:
            continue
        if arguments is not None:
            yield primitive, arguments


def is_intact(sch):
    """Whether TVM's index of the function is valid. Some steps corrupt it, and every later step then fails."""
    try:
        sch.copy()
    except RuntimeError:
        return False
    return True


def run_schedule(seed, favored):
    """Return the workload's source and the steps. A rejected step runs on a copy, so that the schedule continues.

    The primitives in `favored` are drawn five times as often.
    """
    rng = random.Random(seed)
    source = generate_workload(rng, WORKLOADS) + "\n\nsch = tvm.s_tir.Schedule(main)\n"
    names = run_program(source)
    sch = names["sch"]
    steps, earlier = [], []
    prologue = generate_gpu_tiling(StepCandidates(rng, sch, earlier)) if rng.random() < 0.25 else ()
    for primitive, arguments in chain(prologue, islice(draw_steps(rng, sch, earlier, favored), STEPS)):
        if not is_intact(sch):
            break
        call, result = f"sch.{primitive}({arguments})", f"r{len(steps)}"
        trial = f"trial = sch.copy(); {call.replace('sch.', 'trial.')}"
        try:
            exec(trial, names)
        except Exception as error:
            steps.append(ExecutedStep(primitive, trial, error=(type(error).__name__, str(error))))
            continue
        exec(f"{result} = {call}", names)
        function, value = sch.mod["main"], convert_result(sch, names[result])
        line = f"{result} = {call}; after_{result} = sch.mod"
        steps.append(
            ExecutedStep(
                primitive, line, (), function.script(), collect_names(function.body), value, collect_flags(sch)
            )
        )
        earlier += [result] * isinstance(value, str)
        earlier += [f"{result}[0]"] * (isinstance(value, list) and bool(value) and isinstance(value[0], str))
    return source, steps
