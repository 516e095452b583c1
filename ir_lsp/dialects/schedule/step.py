"""The context that a primitive receives as its first argument."""

from dataclasses import dataclass

from ir_lsp.dialects.schedule.state import BlockInfoFlag, ChangeKind, Node, ScheduleState, StepOrigin, collect_nodes
from ir_lsp.evaluate.protocols import CallContext
from ir_lsp.ir.tir import Block, Stmt
from ir_lsp.ir.walk import collect_child_blocks
from ir_lsp.libraries.release import VersionRange
from ir_lsp.source.span import Span


@dataclass(slots=True)
class Step:
    """One call of a primitive. The schedule commits `state` only if the primitive returns."""

    state: ScheduleState
    origin: StepOrigin
    release: VersionRange
    enable_check: bool  # the argument of `Schedule`
    _call: CallContext
    is_cacheable: bool = True  # the result is reused after an edit if the state and the arguments are unchanged

    def get_call_context(self) -> CallContext:
        """Return the call, to evaluate user code or read other inputs than the arguments. It disables caching."""
        self.is_cacheable = False
        return self._call

    @property
    def span(self) -> Span | None:
        """The origin of the nodes that the step creates."""
        return self.origin.span

    def replace(self, old: Node, *new: Stmt) -> None:
        """Replace `old` with `new`. To move a node, remove it before or in the same call that inserts it."""
        self.state = self.state.replace_node(old, new, self.origin)

    def record_change(self, change: ChangeKind, *nodes: Node) -> None:
        """Record a change that `replace` cannot detect, so that later errors can refer to this step."""
        self.state = self.state.record_change(nodes, change, self.origin)

    def recompute_flags(self, block: Block, *flags: BlockInfoFlag) -> None:
        self.state = (
            self.state.recompute_affine_flag(block)
            if flags == (BlockInfoFlag.AFFINE,)
            else self.state.recompute_flags((block,), *flags)
        )

    def assume_flags(self, block: Block, *flags: BlockInfoFlag) -> None:
        self.state = self.state.assume_flags((block,), *flags)

    def recompute_scope_flags(self, scope: Block) -> None:
        """Model TVM's `UpdateScopeBlockInfo`: recompute the `STAGE_PIPELINE` of `scope`, and every flag below it."""
        self._recompute_descendant_flags(scope)
        self.recompute_flags(scope, BlockInfoFlag.STAGE_PIPELINE)
        self.assume_flags(scope, BlockInfoFlag.REGION_COVER)

    def recompute_body_flags(self, scope: Block) -> None:
        """Model `UpdateScopeBlockInfo` on the body of `scope`, which assumes region cover for its child blocks."""
        self._recompute_descendant_flags(scope)
        self.state = self.state.assume_flags(
            collect_child_blocks(self.state.get_current(scope).body), BlockInfoFlag.REGION_COVER
        )

    def _recompute_descendant_flags(self, scope: Block) -> None:
        descendants = collect_nodes(self.state.get_current(scope).body)
        self.state = self.state.recompute_flags(
            (node for node in descendants if isinstance(node, Block)), *BlockInfoFlag
        )
