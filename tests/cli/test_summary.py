"""The summary of `ir-lsp check`, and `--verbose`."""

IMPORTS = "import tvm\nfrom tvm.script import relax as R, tirx as T\n"
KERNEL = """
@T.prim_func(s_tir=True)
def fill(A: T.Buffer(({size},), "int32")):
    for i in range(8):
        with T.sblock("A"):
            vi = T.axis.spatial(8, i)
            A[vi] = 0
"""
CLEAN = IMPORTS + KERNEL.format(size=8)
PARTLY_KNOWN = IMPORTS + "from config import SIZE" + KERNEL.format(size="SIZE")
CHECK = ("check", "--tvm-version", "0.27")
RELEASE_LINE = "Checked against TVM 0.27, from --tvm-version."


def get_gap_lines(cli, text):
    lines = cli(*CHECK, "--verbose", "a.py", files={"a.py": text}).err.splitlines()
    return [line for line in lines if line.startswith("a.py:")]


def test_counts_each_kind_of_file_separately(cli):
    files = {
        "clean.py": CLEAN,
        "errors.py": CLEAN + "tvm.s_tir.Schedule(fill).get_sblock('B')\n",
        "partial.py": PARTLY_KNOWN,
        "plain.py": "print('tvm.script')\n",
        "host.py": "import tvm\n",
    }
    assert cli(*CHECK, files=files).err.splitlines() == [
        "Found 1 error in 3 files.",
        "Files: 1 with errors or warnings, 1 clean, 1 not fully checked, 2 with nothing to check.",
        "--verbose lists what was not checked, and why.",
        RELEASE_LINE,
    ]


def test_file_without_scripts_is_not_reported_as_clean(cli):
    assert cli(*CHECK, files={"a.py": "x = 1\n"}).err == "Found no TVMScript to check in 1 file.\n"


def test_partly_checked_file_is_not_reported_as_clean(cli):
    summary = cli(*CHECK, files={"a.py": PARTLY_KNOWN}).err
    assert summary.startswith("Found no faults in the checked parts of 1 file.\nFiles: 1 not fully checked.\n")


def test_names_an_inferred_release(cli):
    assert cli("check", files={"a.py": CLEAN}).err.splitlines() == [
        "Found no faults in 1 file.",
        "Checked against TVM 0.25 or later, from the API names in the code, as no release is set or installed.",
    ]


def test_verbose_names_the_unknown_value(cli):
    assert get_gap_lines(cli, PARTLY_KNOWN) == [
        "a.py:5:23: partly checked: function fill: the value of SIZE is unknown"
    ]


def test_a_factory_that_is_called_with_known_sizes_is_fully_checked(cli):
    factory = IMPORTS + "def make(size):" + KERNEL.format(size="size").replace("\n", "\n    ") + "\n"
    assert get_gap_lines(cli, factory + "make(8)\n") == []
    assert get_gap_lines(cli, factory) == ["a.py:5:27: partly checked: function fill: the value of size is unknown"]


def test_verbose_lists_what_was_skipped(cli):
    text = CLEAN + (
        "from tvm.relax.frontend import nn\n"
        "from helpers import S, tune\n"
        "@S.prim_func\n"
        "def other(): ...\n"
        "@T.inline\n"
        "def unused(): ...\n"
        "def rule(sch):\n"
        "    sch.get_loops(sch.get_sblock('A'))\n"
        "tune(tvm.s_tir.Schedule(fill))\n"
        "tvm.script.from_source(TEXT)\n"
    )
    assert [line.split(": ")[1:3] for line in get_gap_lines(cli, text)] == [
        ["skipped", "builder tvm.relax.frontend.nn"],
        ["skipped", "function other"],
        ["skipped", "macro unused"],
        ["skipped", "schedule sch"],
        ["partly checked", "schedule fill"],
        ["skipped", "builder tvm.script.from_source"],
    ]


def test_verbose_lists_a_step_with_an_unknown_argument(cli):
    text = CLEAN + "import sys\nsch = tvm.s_tir.Schedule(fill)\nsch.get_sblock(sys.argv[1])\n"
    assert get_gap_lines(cli, text) == [
        "a.py:12:1: partly checked: schedule fill: get_sblock depends on a value that is unknown"
    ]


def test_verbose_does_not_change_json_output(cli):
    result = cli(*CHECK, "--output-format", "json", "--verbose", files={"a.py": PARTLY_KNOWN})
    assert result.out == "[]\n"
    assert result.err.endswith(RELEASE_LINE + "\n")
