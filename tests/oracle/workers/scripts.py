"""Parses TVMScript from strings, and describes TVM's Relax operators."""

import tvm


def print_script(source):
    return tvm.script.from_source(source).script()


def parse_kernel(source):
    tvm.script.from_source(source, {"T": tvm.script.tirx})


def get_last_binding_type(source):
    """Return the type of the last binding of `source`: one line of imports, then a Relax function."""
    namespace = {}
    imports, _, function = source.partition("\n")
    exec(imports, namespace)
    variable = tvm.script.from_source(function, namespace).body.blocks[-1].bindings[-1].var
    return str(variable.ty if hasattr(variable, "ty") else variable.struct_info)


def get_operator_purity():
    names = (str(name) for name in tvm.ir.Op.list_op_names() if name.startswith("relax."))
    return {name: bool(tvm.ir.Op.get(name).get_attr("FPurity")) for name in names}
