"""Generates small random kernels, and executes them as Python to record their accesses."""

import itertools
from collections import defaultdict
from contextlib import nullcontext
from types import SimpleNamespace

HEADER = "from tvm.script import tirx as T\n\n\n@T.prim_func(s_tir=True)\n"
OUTPUTS, INPUT = "AB", "X"
COMPARISONS = ("<", "<", "<=", ">", ">=", "==", "!=")


class _KernelGenerator:
    """Generates a kernel's body. `generate_kernel` then chooses shapes close to the maximum indices."""

    def __init__(self, rng, source):
        self.rng, self.source, self.lines = rng, source, []
        self.ranks = {name: rng.choice([1, 1, 2]) for name in OUTPUTS + INPUT}
        self.names = (f"{letter}{number}" for number in itertools.count() for letter in "ijk")

    def generate_index(self, variables):
        rng = self.rng
        chosen = rng.sample(variables, rng.randint(min(1, len(variables)), min(2, len(variables))))
        terms = [name + rng.choice(["", "", "", " * 2", " * 3", " * 4"]) for name in chosen]
        text = " + ".join(terms + [str(rng.randint(1, 3))] * (not terms or rng.random() < 0.3))
        shape = rng.choices(["{}", "{} - 1", "4 - ({})", "({}) // 2", "({}) % 3"], [24, 1, 1, 2, 2])[0]
        return shape.format(text) if terms else text

    def generate_condition(self, variables):
        rng = self.rng
        parts = [
            f"{self.generate_index(variables)} {rng.choice(COMPARISONS)} {rng.randint(0, 6)}"
            for _ in range(rng.choice([1, 1, 2]))
        ]
        return rng.choice([" and ", " or "]).join(parts)

    def generate_access(self, name, variables):
        return f"{name}[{', '.join(self.generate_index(variables) for _ in range(self.ranks[name]))}]"

    def generate_store(self, variables):
        rng = self.rng
        target, load = (
            self.generate_access(rng.choice(OUTPUTS), variables),
            self.generate_access(self.source, variables),
        )
        values = [load, load, f"{load} + 1", str(rng.randint(0, 1)), rng.choice(variables), f"{target} + {load}"]
        return f"{target} = {rng.choice(values)}"

    def generate_statement(self, variables, depth, indent):
        rng, pad = self.rng, "    " * indent
        kind = rng.choices(["loop", "if", "block", "store"], [3 * depth, 1, 1, 2])[0] if variables else "loop"
        if kind == "loop":
            name, start = next(self.names), rng.choice([0, 0, 0, 1])
            call = rng.choices(["T.serial", "T.parallel", "T.vectorized"], [3, 2, 1])[0]
            self.lines.append(f"{pad}for {name} in {call}({start}, {start + rng.randint(1, 5)}):")
            for _ in range(rng.choice([1, 1, 1, 2])):
                self.generate_statement([*variables, name], depth - 1, indent + 1)
        elif kind == "if":
            self.lines.append(f"{pad}if {self.generate_condition(variables)}:")
            self.generate_statement(variables, depth, indent + 1)
            if rng.random() < 0.3:
                self.lines += [f"{pad}else:", f"{pad}    {self.generate_store(variables)}"]
        elif kind == "block":
            axes = [f"v{name}" for name in variables]
            self.lines.append(f'{pad}with T.sblock("b{len(self.lines)}"):')
            self.lines += [f"{pad}    v{name} = T.axis.opaque(8, {name})" for name in variables]
            self.lines += [
                f"{pad}    T.where({self.generate_condition(variables)})",
                f"{pad}    {self.generate_store(axes)}",
            ]
        else:
            self.lines.append(pad + self.generate_store(variables))


def generate_kernel(rng, scratch=None):
    """Return the source and its `Execution`. `scratch` names an output to allocate and to read instead of the input."""
    generator = _KernelGenerator(rng, scratch or INPUT)
    generator.generate_statement([], 3, 1)
    body = "\n".join(generator.lines) + "\n"
    execution = Execution(body)
    for name, rank in generator.ranks.items():
        max_indices = [max((index[axis] for index in execution.accessed[name]), default=0) for axis in range(rank)]
        execution.shapes[name] = tuple(max(1, value + rng.choices([1, 2, 0], [12, 1, 1])[0]) for value in max_indices)
    parameters = ", ".join(
        f'{name}: T.Buffer({shape}, "int32")' for name, shape in execution.shapes.items() if name != scratch
    )
    allocation = f'    {scratch} = T.alloc_buffer({execution.shapes[scratch]}, "int32")\n' if scratch else ""
    return f"{HEADER}def kernel({parameters}):\n{allocation}{body}", execution


class _SymbolicValue:
    """A loaded value. Two are equal only if the same expression computed them."""

    def __init__(self, *parts):
        self.parts = parts

    def __add__(self, other):
        return _SymbolicValue(self.parts, "+", getattr(other, "parts", other))


class _TracingBuffer:
    def __init__(self, name, execution):
        self.name, self.execution, self.written = name, execution, set()

    def __getitem__(self, index):
        index = self.record_access(index)
        if index not in self.written:
            self.execution.uninitialized_reads.add(self.name)
        version = object() if self.name in OUTPUTS else None  # an output may change between two reads
        return _SymbolicValue(self.name, index, version)

    def __setitem__(self, index, value):
        index = self.record_access(index)
        self.written.add(index)
        for loop, iteration in self.execution.concurrent:
            self.execution.writes[self.name, loop][iteration].append((index, getattr(value, "parts", value)))

    def record_access(self, index):
        index = index if isinstance(index, tuple) else (index,)
        self.execution.accessed[self.name].add(index)
        return index


class _SkippedError(Exception):
    pass


class _Block(nullcontext):
    def __exit__(self, kind, *_):
        return kind is _SkippedError


class Execution:
    """Executes a kernel's body as Python, and records every access."""

    def __init__(self, body):
        self.shapes, self.accessed, self.concurrent = {}, defaultdict(set), []
        self.uninitialized_reads = set()
        self.writes = defaultdict(lambda: defaultdict(list))  # keyed by buffer and loop instance, then by iteration
        dialect = SimpleNamespace(
            serial=range, parallel=self.iter_concurrent_loop, vectorized=self.iter_concurrent_loop, where=self.where
        )
        dialect.sblock, dialect.axis = _Block, SimpleNamespace(opaque=lambda _, value: value)
        exec(f"if True:\n{body}", {"T": dialect, **{name: _TracingBuffer(name, self) for name in OUTPUTS + INPUT}})

    def iter_concurrent_loop(self, start, stop):
        loop_instance = object()
        for iteration in range(start, stop):
            self.concurrent.append((loop_instance, iteration))
            yield iteration
            self.concurrent.pop()

    @staticmethod
    def where(condition):
        if not condition:
            raise _SkippedError

    def find_out_of_bounds_buffers(self):
        """Return the names of the buffers that are accessed out of bounds."""
        return {
            name
            for name, shape in self.shapes.items()
            if any(
                not 0 <= value < size for index in self.accessed[name] for value, size in zip(index, shape, strict=True)
            )
        }

    def find_racing_buffers(self):
        """Return the names of the buffers in which two concurrent iterations write different values to one element."""
        return {
            name
            for (name, _), iterations in self.writes.items()
            for first_writes, second_writes in itertools.combinations(iterations.values(), 2)
            if any(a[0] == b[0] and a[1] != b[1] for a, b in itertools.product(first_writes, second_writes))
        }
