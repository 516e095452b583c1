"""The first steps of a GPU schedule, which independent random steps would rarely produce."""

REDUCTION = 2  # TVM's number for that kind of axis


def generate_gpu_tiling(candidates):
    """Primitives and arguments that tile a block, bind its tiles and stage its buffers."""
    rng, block = candidates.rng, max(candidates.blocks, key=lambda block: (len(block.loops), candidates.rng.random()))
    reduces = [axis.iter_type == REDUCTION for axis in block.node.iter_vars]
    if len(reduces) != len(block.loops) or all(reduces):
        return

    def format_loops(*positions, owner=block):
        return ", ".join(f"sch.get_loops({owner})[{position}]" for position in positions)

    def draw_factors(count):
        return [None, *(rng.choice((1, 2, 2, 3, 4, 8)) for _ in range(count - 1))]

    levels = [level for is_reduction in reduces for level in ((2, 3) if is_reduction else (0, 1, 4))]
    for depth, is_reduction in reversed(list(enumerate(reduces))):
        yield "split", f"{format_loops(depth)}, {draw_factors(2 if is_reduction else 3)}"
    yield "reorder", format_loops(*sorted(range(len(levels)), key=levels.__getitem__))
    for depth, thread in enumerate(("blockIdx.x", "threadIdx.x")):
        yield "fuse", format_loops(*range(depth, depth + reduces.count(False)))
        yield "bind", f'{format_loops(depth)}, "{thread}"'
    written_name, read_name = (str(regions[0].source.name) for regions in (block.node.writes, block.node.reads))
    yield "cache_write", f'{block}, 0, "local"'
    yield (
        "reverse_compute_at",
        f'"{written_name}_local", {format_loops(rng.randrange(2))}, {candidates.draw_boolean(0.5)}',
    )
    yield "cache_read", f'{block}, 0, "shared"'
    shared = f'"{read_name}_shared"'
    yield "compute_at", f"{shared}, {format_loops(rng.choice((1, 2, 2)))}, True"
    yield "fuse", f"*sch.get_loops({shared})[-{len(block.node.reads[0].region)}:]"
    yield "split", f"{format_loops(-1, owner=shared)}, {draw_factors(3)}"
