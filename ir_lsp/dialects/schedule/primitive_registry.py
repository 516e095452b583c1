"""The function that models each method of `Schedule`, and the part of the scheduled function that it may modify.

A primitive is a function `name(step, ...)` with TVM's parameters. Their annotations determine how the arguments are
converted (see `arguments.py`). It returns a loop, a block, a number, a list of those, or None.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple, get_args

lazy from ir_lsp.dialects.schedule.primitives import (
    annotate,
    blockize,
    cache,
    compute_at,
    compute_location,
    decompose_padding,
    decompose_reduction,
    fuse,
    inline,
    lookup,
    loop_kind,
    pad_einsum,
    reindex,
    reorder,
    reverse_inline,
    rfactor,
    rolling_buffer,
    sample,
    split,
    tensorize,
    transform_block_layout,
    transform_layout,
)


class EffectScope(Enum):
    """The nodes that a primitive may modify. They are tainted if its result is unknown."""

    NONE = auto()  # a query
    NODE_ATTRIBUTES = auto()  # attributes of its loop or block that no later step requires
    LOOPS = auto()  # its loop arguments, and the loops between them
    DEPENDENT_BLOCKS = auto()  # every nest that shares a buffer with its block, independently of the loop structure
    DEPENDENT_NESTS = auto()  # every nest that shares a buffer with one of its arguments


class Primitive(NamedTuple):
    load_function: Callable[[], Callable[..., object]]  # deferred, so a module is imported only if a file uses it
    effect_scope: EffectScope

    def may_return(self, *types: type) -> bool:
        return contains_type(self.load_function().__annotations__["return"], *types)


def contains_type(annotation: object, *types: type) -> bool:
    """Whether `annotation` is one of `types`, or has one as a union member or type argument at any depth."""
    return annotation in types or any(contains_type(argument, *types) for argument in get_args(annotation))


PRIMITIVES = frozendict(
    {
        "get_sblock": Primitive(lambda: lookup.get_block, EffectScope.NONE),
        "get_block": Primitive(lambda: lookup.get_block, EffectScope.NONE),
        "get_loops": Primitive(lambda: lookup.get_loops, EffectScope.NONE),
        "get_child_blocks": Primitive(lambda: lookup.get_child_blocks, EffectScope.NONE),
        "get_producers": Primitive(lambda: lookup.get_producers, EffectScope.NONE),
        "get_consumers": Primitive(lambda: lookup.get_consumers, EffectScope.NONE),
        "get_output_blocks": Primitive(lambda: lookup.get_output_blocks, EffectScope.NONE),
        "get": Primitive(lambda: lookup.get, EffectScope.NONE),
        "sample_categorical": Primitive(lambda: sample.sample_categorical, EffectScope.NONE),
        "sample_perfect_tile": Primitive(lambda: sample.sample_perfect_tile, EffectScope.NONE),
        "sample_partitioned_tile": Primitive(lambda: sample.sample_partitioned_tile, EffectScope.NONE),
        "sample_compute_location": Primitive(lambda: compute_location.sample_compute_location, EffectScope.NONE),
        "split": Primitive(lambda: split.split, EffectScope.LOOPS),
        "loop_partition": Primitive(lambda: split.loop_partition, EffectScope.DEPENDENT_NESTS),
        "fuse": Primitive(lambda: fuse.fuse, EffectScope.LOOPS),
        "merge": Primitive(lambda: fuse.merge, EffectScope.DEPENDENT_NESTS),
        "reorder": Primitive(lambda: reorder.reorder, EffectScope.LOOPS),
        "add_unit_loop": Primitive(lambda: reorder.add_unit_loop, EffectScope.DEPENDENT_NESTS),
        "reorder_block_iter_var": Primitive(lambda: reorder.reorder_block_iter_var, EffectScope.DEPENDENT_NESTS),
        "parallel": Primitive(lambda: loop_kind.parallel, EffectScope.NODE_ATTRIBUTES),
        "vectorize": Primitive(lambda: loop_kind.vectorize, EffectScope.NODE_ATTRIBUTES),
        "unroll": Primitive(lambda: loop_kind.unroll, EffectScope.NODE_ATTRIBUTES),
        "bind": Primitive(lambda: loop_kind.bind, EffectScope.LOOPS),
        "annotate": Primitive(lambda: annotate.annotate, EffectScope.LOOPS),
        "unannotate": Primitive(lambda: annotate.unannotate, EffectScope.LOOPS),
        "storage_align": Primitive(lambda: annotate.storage_align, EffectScope.NODE_ATTRIBUTES),
        "set_scope": Primitive(lambda: annotate.set_scope, EffectScope.DEPENDENT_BLOCKS),
        "compute_at": Primitive(lambda: compute_at.compute_at, EffectScope.DEPENDENT_NESTS),
        "reverse_compute_at": Primitive(lambda: compute_at.reverse_compute_at, EffectScope.DEPENDENT_NESTS),
        "compute_inline": Primitive(lambda: inline.compute_inline, EffectScope.DEPENDENT_BLOCKS),
        "reverse_compute_inline": Primitive(
            lambda: reverse_inline.reverse_compute_inline, EffectScope.DEPENDENT_BLOCKS
        ),
        "cache_read": Primitive(lambda: cache.cache_read, EffectScope.DEPENDENT_NESTS),
        "cache_write": Primitive(lambda: cache.cache_write, EffectScope.DEPENDENT_NESTS),
        "cache_inplace": Primitive(lambda: cache.cache_inplace, EffectScope.DEPENDENT_NESTS),
        "decompose_reduction": Primitive(lambda: decompose_reduction.decompose_reduction, EffectScope.DEPENDENT_NESTS),
        "rfactor": Primitive(lambda: rfactor.rfactor, EffectScope.DEPENDENT_NESTS),
        "reindex": Primitive(lambda: reindex.reindex, EffectScope.DEPENDENT_NESTS),
        "reindex_cache_read": Primitive(lambda: reindex.reindex_cache_read, EffectScope.DEPENDENT_NESTS),
        "reindex_cache_write": Primitive(lambda: reindex.reindex_cache_write, EffectScope.DEPENDENT_NESTS),
        "blockize": Primitive(lambda: blockize.blockize, EffectScope.DEPENDENT_NESTS),
        "tensorize": Primitive(lambda: tensorize.tensorize, EffectScope.DEPENDENT_NESTS),
        "transform_layout": Primitive(lambda: transform_layout.transform_layout, EffectScope.DEPENDENT_NESTS),
        "transform_block_layout": Primitive(
            lambda: transform_block_layout.transform_block_layout, EffectScope.DEPENDENT_NESTS
        ),
        "pad_einsum": Primitive(lambda: pad_einsum.pad_einsum, EffectScope.DEPENDENT_NESTS),
        "decompose_padding": Primitive(lambda: decompose_padding.decompose_padding, EffectScope.DEPENDENT_NESTS),
        "rolling_buffer": Primitive(lambda: rolling_buffer.rolling_buffer, EffectScope.DEPENDENT_NESTS),
    }
)

# Methods that modify no function. A call of any other method that is not modeled makes the whole schedule unknown.
READ_ONLY_METHODS = frozenset(
    {"can_decompose_padding", "enter_postproc", "fork_seed", "get_sref", "remove_rv", "seed", "show"}
)
