"""Random schedule steps as source text. A generator returns None if it does not apply to the `StepCandidates`."""

from typing import NamedTuple

STEP_GENERATORS = {}  # by primitive: its weight, and the function that returns its arguments
SCOPES = ("shared", "local", "global", "shared.dyn", "warp", "register")
THREADS = ("blockIdx.x", "blockIdx.y", "threadIdx.x", "threadIdx.y", "vthread.x", "thread.x")


def register_generator(*primitives, weight=1):
    def register_function(arguments):
        STEP_GENERATORS.update(dict.fromkeys(primitives, (weight, arguments)))
        return arguments

    return register_function


class Handle(NamedTuple):
    """An expression that evaluates to a handle, with TVM's node for it."""

    text: str
    node: object
    loops: tuple = ()  # a block's, as handles

    def __str__(self):
        return self.text

    @property
    def extent(self):
        """The extent of a loop, or None if it is symbolic."""
        return getattr(self.node.extent, "value", None)


class StepCandidates:
    """The blocks and loops of TVM's schedule in its current state."""

    def __init__(self, rng, sch, earlier):
        self.rng, self.sch = rng, sch
        self.earlier = earlier  # expressions for handles that earlier steps returned, which may be consumed
        self.root = Handle('sch.get_sblock("root")', sch.get(sch.get_sblock("root")))
        self.blocks = []
        self._add_children(self.root, sch.get_sblock("root"))
        names = [block.node.name_hint for block in self.blocks]
        for position, (block, name) in enumerate(zip(self.blocks, names, strict=True)):
            if names.count(name) == 1:
                text = f'sch.get_sblock("{name}")'
                loops = tuple(Handle(loop.text.replace(block.text, text), loop.node) for loop in block.loops)
                self.blocks[position] = Handle(text, block.node, loops)

    def _add_children(self, parent, rv):
        for position, child in enumerate(self.sch.get_child_blocks(rv)):
            text = f"sch.get_child_blocks({parent})[{position}]"
            loops = [self.sch.get(loop) for loop in self.sch.get_loops(child)]
            handles = tuple(Handle(f"sch.get_loops({text})[{depth}]", loop) for depth, loop in enumerate(loops))
            self.blocks.append(Handle(text, self.sch.get(child), handles))
            self._add_children(self.blocks[-1], child)

    def draw_boolean(self, probability):
        return self.rng.random() < probability

    def draw_block(self):
        return self.root if self.draw_boolean(0.02) else self.rng.choice(self.blocks)

    def draw_loops(self):
        """Return the loops of a random block, outermost first. An IndexError means that there are none."""
        return self.rng.choice([block.loops for block in self.blocks if block.loops])

    def draw_loop(self):
        return self.rng.choice(self.draw_loops())

    def draw_handle(self):
        if self.earlier and self.draw_boolean(0.4):
            return self.rng.choice(self.earlier)
        return self.draw_block() if self.draw_boolean(0.5) else self.draw_loop()

    def draw_index(self, items):
        """Return a random index into `items`, occasionally one past the end."""
        return self.rng.randrange(len(items) + (not items or self.draw_boolean(0.1)))


def _draw_factors(candidates):
    factors = [candidates.rng.choice((1, 2, 2, 3, 4, 4, 5, 8, 16)) for _ in range(candidates.rng.choice((2, 2, 3)))]
    if candidates.draw_boolean(0.8):
        factors[candidates.rng.choice((0, 0, candidates.draw_index(factors[1:])))] = None
    if candidates.draw_boolean(0.05):
        factors[-1] = candidates.rng.choice((None, 0, -1))
    return factors


@register_generator("split", weight=8)
def _draw_split(candidates):
    return (
        f"{candidates.draw_loop()}, {_draw_factors(candidates)}"
        + ", preserve_unit_iters=False" * candidates.draw_boolean(0.15)
    )


@register_generator("loop_partition")
def _draw_loop_partition(candidates):
    loop = candidates.draw_loop()
    stmt = loop.node
    while type(stmt).__name__ == "For":
        stmt = stmt.body
    is_perfect_nest = type(stmt).__name__ == "SBlockRealize"  # TVM crashes on any other
    return f"{loop}, {_draw_factors(candidates)}" if is_perfect_nest else None


@register_generator("fuse", weight=5)
def _draw_fuse(candidates):
    loops = candidates.draw_loops()
    start = candidates.rng.randrange(len(loops))
    chosen = (
        loops[start : start + candidates.rng.choice((2, 2, 3))]
        if candidates.draw_boolean(0.85)
        else (candidates.draw_loop(), candidates.draw_loop())
    )
    return ", ".join(map(str, chosen))


@register_generator("merge")
def _draw_merge(candidates):
    first, second = candidates.draw_loops(), candidates.draw_loops()
    depth = candidates.rng.randrange(len(first))
    one, other = first[depth], second[min(depth, len(second) - 1)]
    return None if one.node.same_as(other.node) else f"{one}, {other}"


@register_generator("reorder", weight=5)
def _draw_reorder(candidates):
    loops = candidates.draw_loops()
    chosen = candidates.rng.sample(loops, min(len(loops), candidates.rng.choice((2, 3, 4)))) + [
        candidates.draw_loop()
    ] * candidates.draw_boolean(0.1)
    return ", ".join(map(str, chosen))


@register_generator("parallel", "vectorize", "unroll", weight=2)
def _draw_loop(candidates):
    return str(candidates.draw_loop())


@register_generator("bind", weight=3)
def _draw_bind(candidates):
    return f'{candidates.draw_loop()}, "{candidates.rng.choice(THREADS)}"'


@register_generator("compute_at", "reverse_compute_at", weight=9)
def _draw_compute_at(candidates):
    options = ", preserve_unit_loops=True" * candidates.draw_boolean(0.3)
    options += f", index={candidates.rng.randrange(-2, 3)}" * candidates.draw_boolean(0.1)
    return f"{candidates.draw_block()}, {candidates.draw_loop()}{options}"


@register_generator("compute_inline", "reverse_compute_inline", weight=2)
@register_generator("get_loops", "get_producers", "get_consumers", "get_output_blocks")
def _draw_block(candidates):
    return str(candidates.draw_block())


@register_generator("get_sblock")
def _draw_get_sblock(candidates):
    return repr(candidates.rng.choice(("A", "B", "C", "Y", str(candidates.draw_block().node.name_hint))))


@register_generator("add_unit_loop", "get_child_blocks")
def _draw_block_or_loop(candidates):
    return str(candidates.draw_handle())


@register_generator("annotate")
def _draw_annotate(candidates):
    return f'{candidates.draw_handle()}, "note", 1'


@register_generator("unannotate")
def _draw_unannotate(candidates):
    handles = [handle for block in candidates.blocks for handle in (block, *block.loops)]
    annotated = [handle for handle in handles if "note" in handle.node.annotations]
    return f'{candidates.rng.choice(annotated or handles)}, "note"'


@register_generator("reorder_block_iter_var")
def _draw_reorder_block_iter_var(candidates):
    block = candidates.rng.choice(candidates.blocks)
    count = len(block.node.iter_vars) + candidates.draw_boolean(0.2)
    return f"{block}, {candidates.rng.sample(range(count), count)}"


@register_generator("set_scope", weight=2)
def _draw_set_scope(candidates):
    block = candidates.draw_block()
    return f'{block}, {candidates.draw_index(block.node.writes)}, "{candidates.rng.choice(SCOPES)}"'


@register_generator("storage_align")
def _draw_storage_align(candidates):
    block = candidates.draw_block()
    buffer_index = candidates.draw_index(block.node.writes)
    return f"{block}, {buffer_index}, {candidates.rng.randrange(-3, 3)}, {candidates.rng.choice((0, 8, 32))}, 1"


@register_generator("sample_categorical")
def _draw_sample_categorical(candidates):
    return f"[1, 4, 16], {[0.25] * (3 + candidates.draw_boolean(0.1))}, decision={candidates.rng.randrange(4)}"


@register_generator("sample_perfect_tile")
def _draw_sample_perfect_tile(candidates):
    decision = [candidates.rng.choice((1, 2, 3, 4)) for _ in range(candidates.rng.choice((1, 2, 3, 3)))]
    return f"{candidates.draw_loop()}, {len(decision)}, decision={decision}"


@register_generator("sample_partitioned_tile")
def _draw_sample_partitioned_tile(candidates):
    decision = [candidates.rng.choice((1, 2, 3, 4)) for _ in range(candidates.rng.choice((1, 3, 3)))]
    return f"{candidates.draw_loop()}, 3, 1, {candidates.rng.choice((1, 2, 4))}, decision={decision}"


@register_generator("sample_compute_location")
def _draw_sample_compute_location(candidates):
    return f"{candidates.draw_block()}, decision={candidates.rng.randrange(-2, 4)}"
