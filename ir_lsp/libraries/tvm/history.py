"""The renames of each TVM release. Removals, and members that moved with their package, are derived from the table."""

from ir_lsp.libraries.history import Rename, RenameHistory


def _make_renames(minor: int, pairs: dict[str, str], *, is_safe: bool = True) -> list[Rename]:
    return [Rename(old, new, (0, minor), is_safe) for old, new in pairs.items()]


_FLOAT8 = {
    f"{old}{lanes}": f"{new}{lanes}"
    for old, new in (("e4m3_float8", "float8_e4m3fn"), ("e5m2_float8", "float8_e5m2"))
    for lanes in ("", "x4", "x8", "x16", "x32", "x64")
}
_BACKENDS = {"cublas": "cuda", "cudnn": "cuda", "cutlass": "cuda", "hipblas": "rocm", "coreml": "metal"}
_SIMD_GROUP = ("make_filled_simdgroup_matrix", "simdgroup_load", "simdgroup_store", "simdgroup_multiply_accumulate")

MEMBERS = (
    *_make_renames(20, {f"T.{old}": f"T.{new}" for old, new in _FLOAT8.items()}),
    *_make_renames(
        20,
        {
            **{
                f"tvm.relax.backend.contrib.{name}": f"tvm.relax.backend.{backend}.{name}"
                for name, backend in _BACKENDS.items()
            },
            "tvm.ir.RelayExpr": "tvm.ir.RelaxExpr",
            "tvm.relax.DynTensorType": "tvm.relax.TensorType",
            "tvm.relax.Executable": "tvm.relax.VMExecutable",
        },
    ),
    *_make_renames(21, {"R.gpu": "R.cuda", "tvm.gpu": "tvm.cuda", "tvm.cl": "tvm.opencl", "tvm.mtl": "tvm.metal"}),
    *_make_renames(21, {"tvm._ffi": "tvm.ffi"}, is_safe=False),
    *_make_renames(22, {"tvm.register_func": "tvm.register_global_func", "tvm.runtime.NDArray": "tvm.runtime.Tensor"}),
    *_make_renames(22, {"tvm.nd": "tvm.runtime"}, is_safe=False),
    *_make_renames(
        24,
        {
            "tvm.tir": "tvm.tirx",
            "tvm.script.tir": "tvm.script.tirx",
            "tvm.script.parser.tir": "tvm.script.parser.tirx",
            "tvm.script.ir_builder.tir": "tvm.script.ir_builder.tirx",
            "tvm.dlight": "tvm.s_tir.dlight",
            "tvm.meta_schedule": "tvm.s_tir.meta_schedule",
            "tvm.tir.Block": "tvm.tirx.SBlock",
            "tvm.tir.BlockRealize": "tvm.tirx.SBlockRealize",
            "tvm.tir.BlockScope": "tvm.s_tir.SBlockScope",
            "tvm.tir.BlockDependenceInfo": "tvm.s_tir.SBlockDependenceInfo",
            "tvm.tir.schedule.BlockRV": "tvm.s_tir.schedule.SBlockRV",
            "tvm.tir.schedule.BlockScope": "tvm.s_tir.schedule.SBlockScope",
            "Schedule.get_block": "Schedule.get_sblock",
            **{
                f"{owner}.{old}": f"{owner}.{new}"
                for owner in ("T", "builder.T")
                # `alloc_buffer` remains, as the statement that replaces `allocate`.
                for old, new in (
                    ("block", "sblock"),
                    ("block_attr", "sblock_attr"),
                    ("alloc_buffer", "sblock_alloc_buffer"),
                )
            },
        },
    ),
    *_make_renames(
        24,
        {
            "T.allocate": "T.alloc_buffer",
            "T.LetStmt": "T.bind",
            "tvm.tir.Allocate": "tvm.tirx.AllocBuffer",
            "tvm.tir.LetStmt": "tvm.tirx.Bind",
        },
        is_safe=False,
    ),
    *_make_renames(
        25,
        {
            **{f"T.{name}": f"T.metal.{name}" for name in _SIMD_GROUP},
            "T.ptx_mma": "T.ptx.mma.legacy",
            "T.ptx_ldmatrix": "T.ptx.ldmatrix_legacy",
            "tvm.tirx.transform.Simplify": "tvm.tirx.transform.StmtSimplify",
            "tvm.s_tir.Layout": "tvm.s_tir.SLayout",
            "tvm.s_tir.BijectiveLayout": "tvm.s_tir.SBijectiveLayout",
            "tvm.s_tir.layout": "tvm.s_tir.slayout",
            "tvm.s_tir.bijective_layout": "tvm.s_tir.sbijective_layout",
        },
    ),
    *_make_renames(
        26,
        {
            "R.emit_with_sinfo": "R.emit_with_ty",
            "R.func_ret_struct_info": "R.func_ret_ty",
            "dpl.StructInfoPattern": "dpl.TypePattern",
            "dpl.DFPattern.has_struct_info": "dpl.DFPattern.has_ty",
            "tvm.relax.ObjectStructInfo": "tvm.relax.AnyType",
            "tvm.relax.StructInfo": "tvm.relax.Type",
            "tvm.relax.struct_info": "tvm.relax.type",
            "tvm.relax.transform.UpdateParamStructInfo": "tvm.relax.transform.UpdateParamType",
            **{f"tvm.relax.{kind}StructInfo": f"tvm.relax.{kind}Type" for kind in ("Func", "Shape", "Tensor", "Tuple")},
        },
    ),
    *_make_renames(
        26,
        {
            "T.ret": "T.Return",
            "tvm.relax.PrimValue": "tvm.relax.prim_value",
            "T.SizeVar": "T.Var",
            "tvm.tirx.SizeVar": "tvm.tirx.Var",
            "tvm.te.size_var": "tvm.te.var",
            "tvm.ir.PrimExpr": "tvm.ir.Expr",
            "tvm.ir.RelaxExpr": "tvm.ir.Expr",
            "tvm.tirx.PrimExpr": "tvm.tirx.Expr",
        },
        is_safe=False,
    ),
    *_make_renames(27, {"T.ptx.mma.legacy": "T.ptx_legacy.mma", "T.ptx.ldmatrix_legacy": "T.ptx_legacy.ldmatrix"}),
    *_make_renames(27, {"tvm.arith": "tvm.sym", "T.StringImm": "I.StringImm"}, is_safe=False),
)

UNLISTED_PACKAGES = {"tvm.nd": (0, 22), "tvm.runtime.ndarray": (0, 22)}
"""Packages whose members the API table does not list, with the release that merged them into `tvm.runtime`."""

_KEPT_TENSOR_FUNCTIONS = "empty from_dlpack device cpu cuda rocm opencl metal vulkan vpi ext_dev"
_TENSOR_MEMBERS = {"array": "tensor", "NDArray": "Tensor", **{name: name for name in _KEPT_TENSOR_FUNCTIONS.split()}}
UNLISTED_MEMBERS = [
    Rename(f"{package}.{old}", f"tvm.runtime.{new}", version)
    for package, version in UNLISTED_PACKAGES.items()
    for old, new in _TENSOR_MEMBERS.items()
]

ATTRIBUTES = (
    *_make_renames(21, {"asnumpy": "numpy"}),
    *_make_renames(24, {"get_block": "get_sblock"}),
    *_make_renames(26, {"struct_info": "ty", "has_struct_info": "has_ty"}),
)
"""Attributes of TVM's objects, regardless of their class."""

MOVES = (
    *_make_renames(24, {f"tvm.tir{part}": f"tvm.s_tir{part}" for part in ("", ".transform")}),
    *_make_renames(26, {"tvm.tirx": "tvm.ir"}, is_safe=False),
    *_make_renames(27, {"tvm.tirx": "tvm.s_tir", "tvm.ir": "tvm.relax"}),
    *_make_renames(27, {"tvm.tirx": "tvm.ir"}),
)
"""Pairs of packages between which members moved without a change of name."""

KEYWORDS = (
    *_make_renames(20, {"pipeline": "relax_pipeline"}),
    *_make_renames(21, {"buffer_load": "obj"}),
    *_make_renames(25, {"node": "node_or_dict"}),
    *_make_renames(
        26,
        {
            "annotate_struct_info": "annotate_ty",
            "out_sinfo": "out_ty",
            "ret_struct_info": "ret_ty",
            "sinfo_args": "ty_args",
            "src": "value",
            "struct_info": "ty",
        },
    ),
)
"""Each applies to the functions that lost the old keyword and gained the new one in that release."""

_TIRX_KEYS = """
    RemoveNoOp Simplify UnrollLoop add_lower_pass debug_keep_trivial_loop disable_assert disable_cse_tir
    disable_storage_rewrite disable_vectorize enable_buffer_level_predication enable_debug instrument_bound_checkers
    instrument_lwp is_entry_func is_global_func is_host_func is_scheduled kernel_launch_params
    manifest_shared_memory_local_stage merge_static_smem noalias ptx_ldg32 script_parsing_detect_access use_async_copy
    use_dyn_shared_memory vtcm_capacity
"""
_S_TIR_KEYS = """
    HoistExpression HoistIfThenElse InjectDoubleBuffer LoopPartition instr_siblings lwp_disable_func_prof lwp_max_depth
    lwp_min_height reset_start_id
"""
_TIRX_OPERATORS = """
    TVMBackendAllocWorkspace TVMBackendAnyListMoveFromPackedReturn TVMBackendAnyListSetPackedArg TVMBackendFreeWorkspace
    acos acosh address_of anylist_getitem anylist_resetitem anylist_setitem_call_cpacked anylist_setitem_call_packed
    asin asinh assume atan atan2 atanh atomic_add call_extern call_llvm_intrin call_llvm_pure_intrin call_pure_extern
    call_spirv_pure_glsl450 copysign cos cosh ctpop cuda.__activemask cuda.__shfl_down_sync cuda.__shfl_sync
    cuda.__shfl_up_sync dma_copy dma_end_group dma_start_group dma_wait dp4a end_profile_intrinsic erf exp exp10 exp2
    fabs floor fma fmod get_active_lane_mask hypot isfinite isinf isnan isnullptr ldexp log log10 log1p lookup_param
    make_filled_simdgroup_matrix metal.simd_shuffle metal.simd_shuffle_down metal.simd_shuffle_up mma_fill mma_store
    nd_mem_alloc_with_scope nearbyint nextafter popcount pow prefetch q_multiply_shift q_multiply_shift_per_axis
    reinterpret round rsqrt sigmoid simdgroup_load simdgroup_multiply_accumulate simdgroup_store sin sinh sqrt
    start_profile_intrinsic tan tanh texture2d_load texture2d_store trunc tvm_access_ptr tvm_bmma_sync tvm_call_cpacked
    tvm_call_cpacked_lowered tvm_call_packed tvm_call_packed_lowered tvm_call_trace_packed tvm_call_trace_packed_lowered
    tvm_context_id tvm_fill_fragment tvm_global_barrier_kinit tvm_load_matrix_sync tvm_mma_sync tvm_stack_alloca
    tvm_stack_make_array tvm_stack_make_shape tvm_static_handle tvm_storage_sync tvm_store_matrix_sync tvm_struct_get
    tvm_struct_set tvm_thread_allreduce tvm_thread_invariant tvm_throw_last_error tvm_tuple tvm_warp_activemask
    tvm_warp_shuffle tvm_warp_shuffle_down tvm_warp_shuffle_up type_annotation undef vectorcombine vectorhigh vectorlow
"""

DTYPES = frozenset(_FLOAT8)
STRINGS = (
    *_make_renames(20, _FLOAT8),
    *_make_renames(24, {f"tir.{key}": f"tirx.{key}" for key in _TIRX_KEYS.split()}),
    *_make_renames(24, {f"tir.{key}": f"s_tir.{key}" for key in _S_TIR_KEYS.split()}),
    *_make_renames(24, {f"tir.{name}": f"tirx.{name}" for name in _TIRX_OPERATORS.split()}),
    *_make_renames(25, {"tirx.Simplify": "tirx.StmtSimplify"}),
)
"""Data types, attribute keys, pass options and operators. A release silently ignores a key that it does not know."""

HISTORY = RenameHistory(MEMBERS, UNLISTED_MEMBERS, MOVES, KEYWORDS, STRINGS, {"tvm.tir": "tvm.tirx"})
