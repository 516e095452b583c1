"""Random mutations of a call in the notation of `programs`."""

import re

from tests.relax.operators.programs import DTYPES, OPERAND

SIZES = ["1", "1", "2", "3", "4", "5", "6", "8", "n", "m", "n+1", "2*n", "4*m", "n*m"]
NUMBERS = ["-5", "-3", "-2", "-1", "0", "0", "1", "1", "2", "3", "4", "7"]
INVALID_VALUES = ["None", "1", "1.5", '"text"', "[1]", "[]", "(0, 1)", "True", "n", "T.int64(1)", "f32[]"]
STRING_GROUPS = [
    ["float32", "float16", "int8", "int64", "bool", "floot"],
    ["NCHW", "NHWC", "NCHW4c", "NCHW2n", "NCW", "NWC", "NCDHW", "OIHW", "HWIO", "OIHW2o", "nchw"],
    ["none", "mean", "sum", "avg", "max"],
    ["both", "values", "indices", "onnx", "tensorflow"],
    ["ij,jk->ik", "...ij,...jk", "ii->i", "ij,ij", "...j,j...->...", "ij->ji", "i,i", "ij,jk->iz", "i.j"],
]


def _mutate_operand(random, match):
    kind, text = match.groups()
    sizes = [size for size in text.lstrip("@").split(",") if size not in ("", "...", "?")]
    index = random.randrange(len(sizes) or 1)
    mutations = [
        lambda: (kind, ",".join([*sizes[:index], random.choice(SIZES), *sizes[index + 1 :]])),
        lambda: (kind, ",".join([*sizes[:index], random.choice(SIZES), *sizes[index:]])),
        lambda: (kind, ",".join(sizes[:index] + sizes[index + 1 :])),
        lambda: (kind, ",".join("?" * len(sizes))),
        lambda: (kind, "..."),
        lambda: (kind, "@" + text.lstrip("@")),
        lambda: (random.choice(list(DTYPES)), text),
        lambda: ("any", text),
        lambda: (random.choice(["shape", "pair", "object", "prim"]), text),
    ]
    return "{}[{}]".format(*random.choices(mutations, [8, 2, 2, 2, 2, 2, 3, 1, 1])[0]())


def _mutate_string(random, match):
    return f'"{random.choice(next((group for group in STRING_GROUPS if match[1] in group), [match[1]]))}"'


_MUTATIONS = [
    (OPERAND, 8, _mutate_operand),
    (r"(?<=[ (=\[])(?<!\w\[)-?\d+(?=[,)\]])", 5, lambda random, _: random.choice(NUMBERS)),
    (r'"([^"]*)"', 2, _mutate_string),
    (r"True|False", 1, lambda _, match: str(match[0] == "False")),
    (r"(?<==)(None|True|False|-?[\d.]+|[(\[][-\d, ]*[)\]])", 1, lambda random, _: random.choice(INVALID_VALUES)),
    (r", -?\d+(?=[)\]])", 1, lambda random, match: random.choice(["", match[0] * 2])),
]


def mutate_call(random, call):
    for _ in range(random.choice([1, 1, 1, 2, 2, 3])):
        if random.random() < 0.2:
            call = _replace_in_all_operands(random, call)
            continue
        options = [
            (match, weight, mutate) for pattern, weight, mutate in _MUTATIONS for match in re.finditer(pattern, call)
        ]
        if options:
            match, _, mutate = random.choices(options, [weight for _, weight, _ in options])[0]
            call = call[: match.start()] + mutate(random, match) + call[match.end() :]
    return call


def _replace_in_all_operands(random, call):
    """Replace one size or dtype in every operand of `call` that has it."""
    words = [word for match in OPERAND.finditer(call) for word in re.findall(r"\b(?:f32|\d+)\b", match[0])]
    if not words:
        return call
    old = random.choice(words)
    new = random.choice(list(DTYPES) if old == "f32" else SIZES)
    return OPERAND.sub(lambda match: re.sub(rf"\b{old}\b", new, match[0]), call)
