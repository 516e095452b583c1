"""Generates seeded pairs of a function and a pattern, as source. Each pattern is a mutated copy of its function."""

import random

from tests.patterns.support import IMPORTS

UNARY = ("nn.relu", "exp", "tanh", "nn.softmax")
BINARY = ("add", "multiply", "add", "multiply", "subtract", "divide", "matmul")
MATRIX = 'R.Tensor((4, 4), "float32")'
CONSTRAINTS = (
    '.has_dtype("float32")',
    '.has_dtype("float16")',
    ".has_shape((4, 4))",
    ".has_shape([4, 2])",
    '.has_attr({"axis": 0})',
    '.has_attr({"axis": 1})',
    '.has_ty(R.Tensor((4, 4), "float32"))',
    '.has_ty(R.Tensor((4,), "float32"))',
)
LEAVES = ("is_const()", "is_var()", 'is_var("x")', "is_dfv()", "is_gv()", "wildcard()")


class RandomGraph:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.bindings, self.definitions, self.patterns = [], [], {}
        self.values = [(name, "leaf", ()) for name in "xyz"]
        for _ in range(self.random.randint(1, 6)):
            self.values.append(self._generate_value())
        root = self._define_pattern(self.values[-1])
        self.text = "\n".join(
            [
                IMPORTS,
                *self.definitions,
                f"root = {root}",
                "@R.function",
                f"def function(x: {MATRIX}, y: {MATRIX}, z: {MATRIX}):",
                *(f"    {binding}" for binding in self.bindings),
                f"    return {self.values[-1][0]}\n",
            ]
        )

    def _choose_operand(self):
        return self.values[-1] if self.random.random() < 0.5 else self.random.choice(self.values)

    def _generate_value(self):
        """Return the source, the kind and the operands of a new value."""
        kind = self.random.choice([*UNARY, *BINARY, *BINARY, "const", "alias", "cast", "item", "concat"])
        a, b = self._choose_operand(), self._choose_operand()
        source, operands = {
            "const": ('R.const([[1.0] * 4] * 4, "float32")', ()),
            "alias": (a[0], (a,)),
            "cast": (f"R.match_cast({a[0]}, {MATRIX})", (a,)),
            "item": (f"R.split(R.concat(({a[0]}, {b[0]})), 2)[{self.random.randrange(2)}]", (a, b)),
            "concat": (f"R.split(R.concat([{a[0]}, {b[0]}]), 2)[0]", (a, b)),
            "nn.softmax": (f"R.nn.softmax({a[0]}, axis={self.random.randrange(2)})", (a,)),
        }.get(kind) or ((f"R.{kind}({a[0]})", (a,)) if kind in UNARY else (f"R.{kind}({a[0]}, {b[0]})", (a, b)))
        if kind in BINARY and self.random.random() < 0.3:
            return source, kind, operands  # not bound to a variable
        self.bindings.append(f"v{len(self.bindings)} = {source}")
        return f"v{len(self.bindings) - 1}", kind, operands

    def _define_pattern(self, value):
        draw_uniform = self.random.random
        if self.patterns and draw_uniform() < 0.05:
            return self.random.choice(list(self.patterns.values()))
        if value[0] in self.patterns and draw_uniform() < 0.7:
            return self.patterns[value[0]]
        source = self.random.choice(LEAVES) if draw_uniform() < 0.07 else self._generate_similar_pattern(value)
        if draw_uniform() < 0.1:
            source += self.random.choice(CONSTRAINTS)
        if draw_uniform() < 0.2:
            sides = [source, self._generate_similar_pattern(self.random.choice(self.values[:4]))]
            self.random.shuffle(sides)
            source = self.random.choice(["{} | {}", "{} | {}", "{} & {}", "{} & ~{}"]).format(*sides)
        name = self.patterns[value[0]] = f"p{len(self.definitions)}"
        self.definitions.append(f"{name} = {source}")
        return name

    def _generate_similar_pattern(self, value):
        (_, kind, operands), draw_uniform = value, self.random.random
        if not operands or (kind == "cast" and draw_uniform() < 0.6):
            return "is_const()" if kind == "const" else "wildcard()"
        parts = [self._define_pattern(operand) for operand in operands]
        if draw_uniform() < 0.25:
            parts.reverse()
        if kind in ("alias", "cast"):
            return parts[0]
        if kind in ("item", "concat"):
            joined = f'is_op("relax.concat")(is_tuple([{", ".join(parts)}], unordered={kind == "concat"}))'
            return f'is_tuple_get_item(is_op("relax.split")({joined}), {self.random.choice([0, 0, 1, None])})'
        callee = f'is_op("relax.{self.random.choice(BINARY) if draw_uniform() < 0.06 else kind}")'
        if draw_uniform() < 0.1:
            callee = self.random.choice(["wildcard()", f'(is_op("relax.add") | {callee})'])
        if draw_uniform() < 0.1:
            parts = [*parts[:-1], f"varg_default_wildcard={draw_uniform() < 0.7}"]
        return f"{callee}({', '.join(parts)})"
