"""Random steps for the primitives that add blocks or change buffers, and workloads on which they often succeed."""

from tests.oracle.workers.schedule.step_generators import SCOPES, register_generator
from tests.schedule.workloads import WORKLOADS

WORKLOADS["argmax"] = """
def main(A: T.Buffer(($a, $b), "float32"), I: T.Buffer(($a,), "int32"), V: T.Buffer(($a,), "float32")):
    for i, k in T.grid($a, $b):
        with T.sblock("argmax"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                I[vi] = -1
                V[vi] = T.min_value("float32")
            index: T.let[T.int32] = T.Select(V[vi] >= A[vi, vk], I[vi], vk)
            value: T.let[T.float32] = T.Select(V[vi] >= A[vi, vk], V[vi], A[vi, vk])
            I[vi] = index
            V[vi] = value
"""
WORKLOADS["window"] = """
def main(A: T.Buffer(($a * 4, $b), "float32"), C: T.Buffer(($a * 4, $b), "float32")):
    B = T.sblock_alloc_buffer(($a * 4 + 2, $b))
    for t in range($a):
        for h, c in T.grid(6, $b):
            with T.sblock("B"):
                vh = T.axis.spatial($a * 4 + 2, t * 4 + h)
                vc = T.axis.spatial($b, c)
                B[vh, vc] = A[vh % 4, vc]
        for h, c, r in T.grid(4, $b, 3):
            with T.sblock("C"):
                vh = T.axis.spatial($a * 4, t * 4 + h)
                vc, vr = T.axis.remap("SR", [c, r])
                with T.init():
                    C[vh, vc] = 0.0
                C[vh, vc] = T.max(C[vh, vc], B[vh + vr, vc])
"""
WORKLOADS["border"] = """
def main(X: T.Buffer(($a, $c), "float32"), Y: T.Buffer(($a2, $c + 1), "float32")):
    P = T.sblock_alloc_buffer(($a2, $c + 1))
    for h, w in T.grid($a2, $c + 1):
        with T.sblock("P"):
            vh, vw = T.axis.remap("SS", [h, w])
            P[vh, vw] = T.if_then_else(vh >= 1 and vh < $a + 1 and vw < $c, X[vh - 1, vw], T.float32(0))
    for h, w in T.grid($a2, $c + 1):
        with T.sblock("Y"):
            vh, vw = T.axis.remap("SS", [h, w])
            Y[vh, vw] = P[vh, vw] * 2.0
"""
WORKLOADS["tiles"] = """
def main(X: T.Buffer(($a * 4, 8), "float32"), W: T.Buffer((8, 8), "float32"), Y: T.Buffer(($a * 4, 8), "float32")):
    for io, jo, ko, i, j, k in T.grid($a, 2, 2, 4, 4, 4):
        with T.sblock("tiled"):
            vi = T.axis.spatial($a * 4, io * 4 + i)
            vj = T.axis.spatial(8, jo * 4 + j)
            vk = T.axis.reduce(8, ko * 4 + k)
            T.reads(Y[vi, vj], X[vi, vk], W[vk, vj])
            Y[vi, vj] = Y[vi, vj] + X[vi, vk] * W[vk, vj]


@T.prim_func(s_tir=True)
def described(A: T.Buffer((4, 4), "float32"), B: T.Buffer((4, 4), "float32"), C: T.Buffer((4, 4), "float32")):
    with T.sblock("root"):
        T.reads(C[0:4, 0:4], A[0:4, 0:4], B[0:4, 0:4])
        T.writes(C[0:4, 0:4])
        for i, j, k in T.grid(4, 4, 4):
            with T.sblock("update"):
                vi, vj, vk = T.axis.remap("SSR", [i, j, k])
                C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]


@T.prim_func(s_tir=True)
def implemented(A: T.Buffer((4, 4), "float32"), B: T.Buffer((4, 4), "float32"), C: T.Buffer((4, 4), "float32")):
    with T.sblock("root"):
        T.reads(C[0:4, 0:4], A[0:4, 0:4], B[0:4, 0:4])
        T.writes(C[0:4, 0:4])
        for row in range(4):
            C[row, 0] = A[row, 0] * B[0, 0]


tvm.s_tir.TensorIntrin.register("tile", described, implemented, override=True)
"""


def _draw_scope(candidates):
    return repr(candidates.rng.choice(SCOPES if candidates.draw_boolean(0.2) else SCOPES[:3]))


def _draw_preferred_block(candidates, is_suitable):
    """Return a block that satisfies `is_suitable`, or with probability 0.1 any block."""
    return candidates.rng.choice(
        [block for block in candidates.blocks if is_suitable(block)]
        if candidates.draw_boolean(0.9)
        else candidates.blocks
    )


def _is_group(block):
    """Whether blockize made it of several, so that TVM orders its regions by their addresses."""
    return block.node.name_hint.startswith("outer_")


def _draw_block(candidates):
    return candidates.rng.choice([block for block in candidates.blocks if not _is_group(block)])


def _is_inplace_update(block):
    return any(read.source.same_as(write.source) for read in block.node.reads for write in block.node.writes)


def _draw_cache_arguments(candidates, block, direction):
    return f"{block}, {candidates.draw_index(getattr(block.node, direction))}, {_draw_scope(candidates)}"


@register_generator("cache_read", weight=4)
def _draw_cache_read(candidates):
    block = _draw_block(candidates)
    names_itself = candidates.draw_boolean(0.2) and not _is_inplace_update(
        block
    )  # TVM crashes on a consumer that is the writer
    return _draw_cache_arguments(candidates, block, "reads") + f", consumer_blocks=[{block}]" * names_itself


@register_generator("cache_write", weight=4)
def _draw_cache_write(candidates):
    block = _draw_block(candidates)
    return _draw_cache_arguments(
        candidates, block, "writes"
    ) + f", consumer_blocks=list(sch.get_consumers({block}))[:1]" * candidates.draw_boolean(0.2)


@register_generator("cache_inplace")
def _draw_cache_inplace(candidates):
    block = _draw_preferred_block(candidates, _is_inplace_update)
    return None if _is_group(block) else _draw_cache_arguments(candidates, block, "reads")


def _draw_reduction_block(candidates):
    return _draw_preferred_block(candidates, lambda block: block.node.init is not None)


@register_generator("decompose_reduction", weight=3)
def _draw_decompose_reduction(candidates):
    block = _draw_reduction_block(candidates)
    return f"{block}, {candidates.rng.choice(block.loops) if candidates.draw_boolean(0.9) else candidates.draw_loop()}"


@register_generator("rfactor", weight=5)
def _draw_rfactor(candidates):
    loops = _draw_reduction_block(candidates).loops
    loop = candidates.rng.choice(loops[-2:] if candidates.draw_boolean(0.8) else loops)
    return f"{loop}, {candidates.rng.choice((0, 0, 1, -1, 2, -3))}"


def _draw_access(candidates, block):
    """Return the argument that selects a random region of `block`, and that region."""
    direction = candidates.rng.choice(("read", "write"))
    regions = getattr(block.node, f"{direction}s")
    position = candidates.rng.randrange(len(regions) or 1)
    return f'("{direction}", {position + candidates.draw_boolean(0.05)})', regions[position]


@register_generator("reindex", weight=2)
def _draw_reindex(candidates):
    block = _draw_block(candidates)
    return f"{block}, {_draw_access(candidates, block)[0]}" if block.loops else None  # TVM crashes on one with no loop


def _draw_index_map(candidates, names, used=None):
    """Return a lambda that permutes, splits or fuses the `used` names. It is occasionally not bijective."""
    rng = candidates.rng
    outputs = list(names if used is None else used)
    rng.shuffle(outputs)
    first, factor = outputs[0], rng.choice((2, 4, 4, 8))
    change = rng.choice(("none", "none", "split", "split", "split", "fuse", "wrong"))
    if change == "split":
        outputs = [f"{first} // {factor}", *outputs[1:], f"{first} % {factor}"]
    elif change == "fuse" and len(outputs) > 1:
        outputs[:2] = [f"{first} * {rng.choice((4, 8, 16))} + {outputs[1]}"]
    elif change == "wrong":
        outputs[0] = rng.choice((f"{first} * 2", f"{first} + 1", f"{first} // 2", outputs[-1], "0"))
    return f"lambda {', '.join([*names, *['extra'] * candidates.draw_boolean(0.04)])}: ({', '.join(outputs)},)"


def _generate_axis_names(block):
    return [f"p{position}" for position in range(len(block.node.iter_vars))]


def _draw_reindex_cache(candidates, direction):
    block = _draw_block(candidates)
    if _is_inplace_update(block) and direction == "reads":  # TVM crashes
        return None
    regions, names = getattr(block.node, direction), _generate_axis_names(block)
    position = candidates.rng.randrange(len(regions) or 1)
    indices = " ".join(str(item.min) for item in regions[position].region).split()
    used = [name for name, axis in zip(names, block.node.iter_vars, strict=True) if axis.var.name in indices]
    scope = _draw_scope(candidates)
    index_map = _draw_index_map(candidates, names, used if candidates.draw_boolean(0.9) else None)
    return f"{block}, {position}, {scope}, {index_map}"


@register_generator("reindex_cache_read")
def _draw_reindex_cache_read(candidates):
    return _draw_reindex_cache(candidates, "reads")


@register_generator("reindex_cache_write")
def _draw_reindex_cache_write(candidates):
    return _draw_reindex_cache(candidates, "writes")


@register_generator("transform_layout", weight=2)
def _draw_transform_layout(candidates):
    block = _draw_block(candidates)
    choice, region = _draw_access(candidates, block)
    index_map = _draw_index_map(candidates, [f"p{position}" for position in range(len(region.region))])
    option = candidates.rng.choice(("", "", "", ", pad_value=0.0", ", pad_value=0.0", ", pad_value=0"))
    return f"{block}, {choice}, {index_map}{option}" + ", assume_injective_transform=True" * candidates.draw_boolean(
        0.1
    )


@register_generator("transform_block_layout", weight=2)
def _draw_transform_block_layout(candidates):
    block = _draw_block(candidates)
    return f"{block}, {_draw_index_map(candidates, _generate_axis_names(block))}"


@register_generator("blockize", weight=2)
def _draw_blockize(candidates):
    option = ", preserve_unit_iters=False" * candidates.draw_boolean(0.2)
    if candidates.draw_boolean(0.8):
        return f"{candidates.draw_loop()}{option}"
    start = candidates.rng.randrange(len(candidates.blocks))
    blocks = candidates.blocks[start : start + 3 : candidates.rng.choice((1, 1, 2))][:2]
    return f"[{', '.join(map(str, blocks))}]{option}" if all(block.loops for block in blocks) else None


@register_generator("tensorize", weight=20)
def _draw_tensorize(candidates):
    block = candidates.rng.choice([item for item in candidates.blocks if item.node.name_hint.startswith("tiled")])
    target = block.loops[-3] if candidates.draw_boolean(0.6) else candidates.rng.choice((block, *block.loops))
    return f'{target}, "tile"'


@register_generator("pad_einsum")
def _draw_pad_einsum(candidates):
    block = _draw_block(candidates)
    if block.node.name_hint.endswith("_padding"):  # its predicate is TVM's only within the present extents
        return None
    multiples = [candidates.rng.choice((1, 1, 4, 5, 16)) for _ in block.node.iter_vars]
    return f"{block}, {multiples + [candidates.rng.choice((0, 1))] * candidates.draw_boolean(0.1)}"


@register_generator("decompose_padding", weight=4)
def _draw_decompose_padding(candidates):
    block = _draw_preferred_block(candidates, lambda block: "if_then_else" in str(block.node.body))
    return f"{block}, {candidates.rng.choice(block.loops) if candidates.draw_boolean(0.9) else candidates.draw_loop()}"


@register_generator("rolling_buffer", weight=4)
def _draw_rolling_buffer(candidates):
    block = _draw_preferred_block(
        candidates, lambda block: any(type(loop.node.body).__name__ == "SeqStmt" for loop in block.loops)
    )
    return None if _is_group(block) else f"{block}, {candidates.draw_index(block.node.writes)}"
