"""Nests logical lines into statements by indentation, and reuses every statement that an edit did not change."""

from collections.abc import Sequence

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.rule import Rule
from ir_lsp.syntax import tree
from ir_lsp.syntax.errors import MAX_INDENTS, ParseError
from ir_lsp.syntax.lalr_parser import get_lalr_parser
from ir_lsp.syntax.lexer import tokenize
from ir_lsp.syntax.line_entry import CachedStatement, LineEntry
from ir_lsp.syntax.physical_lines import get_indent_width
from ir_lsp.syntax.tree import Stmt

# The clauses that continue a compound statement, and the blocks that each may follow.
_CONTINUATIONS = {
    "elif": "an `if` or `elif` block",
    "else": "an `if`, `elif`, `for`, `while` or `except` block",
    "except": "a `try` or `except` block",
    "finally": "a `try`, `except` or `else` block",
}


class SuiteBuilder:
    """One pass over `entries`. `first_changed_index` is the first entry that is new or follows removed entries."""

    def __init__(self, entries: Sequence[LineEntry], first_changed_index: int) -> None:
        self._entries = entries
        self._first_changed_index = first_changed_index
        self._index = 0
        self.diagnostics: list[Diagnostic] = []

    def build_module(self) -> list[Stmt]:
        return self._build_suite(-1, "", 0, in_match=False)

    def _build_suite(self, parent_width: int, indent: str, depth: int, in_match: bool) -> list[Stmt]:
        """Build the statements indented beyond `parent_width`. Those not at `indent` are reported, but kept."""
        entries, count = self._entries, len(self._entries)
        body: list[Stmt] = []
        index = self._index
        is_misindented = False  # an indentation error has been reported since the last line at `indent`
        suppressed_index = -1  # the second line of a body whose first line is not indented
        while index < count and (entry := entries[index]).indent_width > parent_width:
            if entry.indent == indent:
                was_misindented, is_misindented = is_misindented, False
            elif not (was_misindented := is_misindented):
                is_misindented = index == suppressed_index or self._check_indent(entry, indent)
            if entry.is_simple and not in_match:
                body += entry.simple_statements
                index += 1
                continue
            cached = entry.cached_statement
            if (
                not cached
                or index < self._first_changed_index <= index + cached.line_count
                or cached.context != (depth, in_match)
            ):
                cached = self._build_cached_statement(index, depth, in_match)
                entry.cached_statement = None if entry.is_simple else cached
            body += cached.statements
            index += cached.line_count
            if cached.diagnostics:
                is_cascading = (
                    entry.starts_with_closer if was_misindented else is_misindented and not entry.line.has_syntax_error
                )
                self.diagnostics += [
                    diagnostic
                    for diagnostic in cached.diagnostics
                    if not (is_cascading and diagnostic.span.line is entry.line)
                ]
                if cached.diagnostics[-1].rule == rules.SYNTAX_MISSING_BODY:
                    suppressed_index = index + 1
        self._index = index
        return body

    def _build_cached_statement(self, index: int, depth: int, in_match: bool) -> CachedStatement:
        self._index = index
        outer_diagnostics, self.diagnostics = self.diagnostics, []
        statements = self._build_statement(depth, in_match)
        statement_diagnostics, self.diagnostics = self.diagnostics, outer_diagnostics
        return CachedStatement(statements, self._index - index, statement_diagnostics, (depth, in_match))

    def _report_error(self, entry: LineEntry, rule: Rule, summary: str) -> None:
        """Report an error at the first token of `entry`, unless that line already has one."""
        if entry.line.has_syntax_error or (self.diagnostics and self.diagnostics[-1].span.line is entry.line):
            return
        _, _, start, end = tokenize(entry.line.text)[0]
        self.diagnostics.append(ParseError(rule, start, end, summary).to_diagnostic(entry.line))

    def _check_indent(self, entry: LineEntry, indent: str) -> bool:
        actual, expected = entry.indent_width, get_indent_width(indent)
        if actual == expected and get_indent_width(entry.indent, 1) == get_indent_width(indent, 1):
            return False
        if (indent and ("\t" in indent) != ("\t" in entry.indent)) or actual == expected:
            self._report_tabs(entry)
        else:
            summary = f"expected an indentation of {expected}, like the rest of the block, found {actual}"
            self._report_error(entry, rules.SYNTAX_INDENTATION, summary)
        return True

    def _report_tabs(self, entry: LineEntry) -> None:
        summary = "expected the same mix of tabs and spaces as in the indentation of the lines above"
        self._report_error(entry, rules.SYNTAX_INCONSISTENT_TABS, summary)

    def _get_next_entry(self) -> LineEntry | None:
        return self._entries[self._index] if self._index < len(self._entries) else None

    def _skip_entry(self) -> LineEntry:
        entry = self._entries[self._index]
        self._index += 1
        entry.cached_statement = None  # the line is now inside another statement, where its cache is not invalidated
        return entry

    def _get_next_sibling(self, head: LineEntry) -> LineEntry | None:
        """Return the next entry if it has the same indentation width as `head`."""
        entry = self._get_next_entry()
        return entry if entry and entry.indent_width == head.indent_width else None

    def _consume_entry(self) -> LineEntry:
        entry = self._skip_entry()
        if entry.parsed.error:
            self.diagnostics.append(entry.parsed.error.to_diagnostic(entry.line))
        return entry

    def _consume_clause(self, head: LineEntry, *keywords: str) -> LineEntry | None:
        entry = self._get_next_sibling(head)
        if not entry or entry.keyword not in keywords:
            return None
        if entry.indent != head.indent:
            self._check_indent(entry, head.indent)
        return self._consume_entry()

    def _get_next_nested(self, head: LineEntry) -> LineEntry | None:
        entry = self._get_next_entry()
        return entry if entry and entry.indent_width > head.indent_width else None

    def _build_nested_suite(self, head: LineEntry, depth: int) -> list[Stmt]:
        if head.is_incomplete:
            self._skip_continuation_lines(head)
        first = self._get_next_nested(head)
        if not first:
            return []
        if depth + 1 >= MAX_INDENTS:
            self._report_error(
                first, rules.SYNTAX_TOO_DEEP, f"blocks are nested {MAX_INDENTS} deep, which exceeds Python's limit"
            )
            while self._get_next_nested(head):
                self._skip_entry()
            return []
        if get_indent_width(first.indent, 1) <= get_indent_width(head.indent, 1):
            self._report_tabs(first)
        in_match = head.keyword == "match" or (head.is_incomplete and first.keyword == "case")
        return self._build_suite(head.indent_width, first.indent, depth + 1, in_match)

    def _skip_continuation_lines(self, head: LineEntry) -> None:
        """Skip the remaining lines of the statement `head`, if it lacks an opening bracket."""
        entries, end = self._entries, self._index
        while end < len(entries) and entries[end].indent_width > head.indent_width:
            end += 1
        if end < len(entries) and entries[end].indent_width == head.indent_width and entries[end].starts_with_closer:
            while self._index <= end:
                self._skip_entry()

    def _build_body(self, head: LineEntry, depth: int) -> list[Stmt]:
        if head.simple_statements:
            return (
                head.simple_statements + self._build_nested_suite(head, depth)
                if head.line.has_syntax_error
                else head.simple_statements
            )
        if not self._get_next_nested(head):
            self._report_error(
                head, rules.SYNTAX_MISSING_BODY, f"expected an indented block after this `{head.keyword}`"
            )
        return self._build_nested_suite(head, depth)

    def _build_clause_body(self, head: LineEntry, keyword: str, depth: int) -> list[Stmt]:
        clause = self._consume_clause(head, keyword)
        return self._build_body(clause, depth) if clause else []

    def _build_statement(self, depth: int, in_match: bool) -> Sequence[Stmt]:
        head = self._consume_entry()
        keyword = head.keyword
        if in_match != (keyword == "case"):
            return self._recover_misplaced_case(head, depth, in_match)
        if not keyword:
            return self._recover_incomplete_line(head, depth)
        if keyword in _CONTINUATIONS:
            self._report_error(
                head, rules.SYNTAX_MISPLACED_CLAUSE, f"`{keyword}` must follow {_CONTINUATIONS[keyword]}"
            )
            return self._append_dangling_clauses(
                head, depth, [head.make_invalid(head.simple_statements + self._build_nested_suite(head, depth))]
            )
        if keyword in ("@", "def", "class"):
            return self._build_definition(head, depth)
        body = self._build_body(head, depth)
        if keyword == "if":
            return [self._build_if(head, body, depth)]
        if keyword == "try":
            return [self._build_try(head, body, depth)]
        if keyword == "match":
            return [head.make_compound(cases=body)]
        if keyword in ("for", "while"):
            return [head.make_compound(body=body, orelse=self._build_clause_body(head, "else", depth))]
        return [head.make_compound(body=body)]

    def _recover_misplaced_case(self, head: LineEntry, depth: int, in_match: bool) -> Sequence[Stmt]:
        if not in_match and not head.line.has_syntax_error:
            # `case[0]: int = 1` is an annotated assignment outside a `match`.
            parsed, error = get_lalr_parser().parse_tokens("line", tokenize(head.line.text))
            if parsed and not error:
                if not isinstance(head.node, tree.AnnAssign):
                    node, start, end, fields = parsed.statement_specs[0]
                    head.node = node(start, end, head.line, *fields)
                return [head.node, *head.simple_statements[1:]]
        summary = "expected `case` inside a `match`" if in_match else "`case` must be directly inside a `match`"
        self._report_error(head, rules.SYNTAX_MISPLACED_CLAUSE, summary)
        body = head.simple_statements + self._build_nested_suite(head, depth)
        if in_match:
            return [head.make_node(tree.Case, 0, len(head.line.text), captures=(), guard=None, body=body)]
        return [head.make_invalid(body)]

    def _recover_incomplete_line(self, head: LineEntry, depth: int) -> Sequence[Stmt]:
        """Recover from an invalid line or a keyword prefix. The lines indented under it become an `Invalid` body."""
        if head.line.has_syntax_error and not self._get_next_nested(head):
            self._skip_continuation_lines(head)
        if not self._get_next_nested(head):
            statements = head.simple_statements or [head.make_invalid([])]
            return self._append_dangling_clauses(head, depth, statements) if head.line.has_syntax_error else statements
        summary = f"expected a statement that opens a block, found `{head.line.text.rstrip()}`"
        self._report_error(head, rules.SYNTAX_UNEXPECTED_TOKEN, summary)
        body = self._build_nested_suite(head, depth)
        return self._append_dangling_clauses(
            head, depth, [*(head.simple_statements if head.line.has_syntax_error else ()), head.make_invalid(body)]
        )

    def _append_dangling_clauses(self, head: LineEntry, depth: int, statements: Sequence[Stmt]) -> Sequence[Stmt]:
        """Append the clauses that follow the invalid line `head`. Its error causes theirs, so they get none."""
        statements = list(statements)
        while clause := self._consume_clause(head, *_CONTINUATIONS):
            statements.append(clause.make_invalid(clause.simple_statements + self._build_nested_suite(clause, depth)))
        return statements

    def _build_definition(self, head: LineEntry, depth: int) -> Sequence[Stmt]:
        decorators = []
        while head.keyword == "@":
            decorators.append(head)
            following = self._consume_clause(head, "@", "def", "class")
            if not following:
                if not self._is_next_sibling_incomplete(head):
                    self._report_error(
                        head, rules.SYNTAX_MISPLACED_CLAUSE, "expected `def` or `class` after this decorator"
                    )
                return [decorator.make_compound(tree.ExprStmt) for decorator in decorators]
            head = following
        return [
            head.make_compound(
                decorators=[decorator.make_compound() for decorator in decorators], body=self._build_body(head, depth)
            )
        ]

    def _is_next_sibling_incomplete(self, head: LineEntry) -> bool:
        following = self._get_next_sibling(head)
        return following is not None and following.is_incomplete

    def _build_if(self, head: LineEntry, body: list[Stmt], depth: int) -> Stmt:
        branches = [(head, body)]
        while clause := self._consume_clause(head, "elif"):
            branches.append((clause, self._build_body(clause, depth)))
        orelse = self._build_clause_body(head, "else", depth)
        for clause, suite in reversed(branches):
            orelse = [clause.make_compound(body=suite, orelse=orelse)]
        return orelse[0]

    def _build_try(self, head: LineEntry, body: list[Stmt], depth: int) -> Stmt:
        handlers: list[Stmt] = []
        group_flags: set[object] = set()
        while clause := self._consume_clause(head, "except"):
            assert clause.parsed.header
            if (
                not clause.line.has_syntax_error
                and (is_group := clause.parsed.header.fields["is_group"]) not in group_flags
            ):
                if group_flags:
                    self._report_error(
                        clause, rules.SYNTAX_MISPLACED_CLAUSE, "one `try` cannot have both `except` and `except*`"
                    )
                group_flags.add(is_group)
            handlers.append(clause.make_compound(body=self._build_body(clause, depth)))
        orelse = self._build_clause_body(head, "else", depth)
        final = self._consume_clause(head, "finally")
        if not handlers and (orelse or not (final or self._is_next_sibling_incomplete(head))):
            expected = "`except` before the `else` of" if orelse else "`except` or `finally` after"
            self._report_error(head, rules.SYNTAX_MISSING_BODY, f"expected {expected} this `try` block")
        finalbody = self._build_body(final, depth) if final else []
        return head.make_compound(body=body, handlers=handlers, orelse=orelse, finalbody=finalbody)
