"""Matches the arguments of a call against the parameters of a Relax function or a prim_func."""

from collections.abc import Sequence
from typing import NamedTuple

from ir_lsp.arith.expr import Expr, Var, collect_variables
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.diagnostics.formatting import format_count, format_list
from ir_lsp.diagnostics.rule import Rule
from ir_lsp.dialects.relax.formatting import SourceOperand, format_type_short
from ir_lsp.ir import relax, tir
from ir_lsp.ir.relax_printer import format_dimension
from ir_lsp.ir.relax_symbolic_vars import collect_defined_symbols, collect_dimensions, substitute_symbols
from ir_lsp.ir.relax_type_compatibility import BaseCheckResult, TypeMatch, TypeMatcher, match_types
from ir_lsp.ir.relax_types import Type


class Callee(NamedTuple):
    """A function with known parameter `types`, against which the arguments of a call are checked."""

    node: relax.Node
    name: str
    types: tuple[Type, ...]

    @property
    def parameters(self) -> Sequence[relax.Variable | tir.Buffer | Var]:
        return self.node.parameters if isinstance(self.node, relax.GlobalVariable | relax.Function) else ()

    def get_parameter_name(self, index: int) -> str:
        return self.parameters[index].name if self.parameters else str(index + 1)

    def get_location(self) -> RelatedLocation:
        names = ", ".join(parameter.name for parameter in self.parameters)
        role = f"takes {format_count(len(self.types), 'parameter')}" + (f": {names}" if 0 < len(names) < 80 else "")
        return RelatedLocation(self.node.origin, "Function", self.name, role)

    def get_parameter_location(self, index: int) -> RelatedLocation:
        origin = self.parameters[index].origin if self.parameters else self.node.origin
        return RelatedLocation(
            origin, "Parameter", self.get_parameter_name(index), format_type_short(self.types[index])
        )

    def make_mismatch_diagnostic(
        self, rule: Rule, index: int, operand: SourceOperand, result: TypeMatch, values_clause: str = ""
    ) -> Diagnostic:
        """`values_clause` lists the values of the symbols in the type of parameter `index`."""
        is_underspecified = result.check_result is BaseCheckResult.UNDERSPECIFIED
        return Diagnostic(
            rule,
            operand.span,
            f"{operand.describe_type()}, but parameter {self.get_parameter_name(index)} of {self.name} "
            f"is {format_type_short(self.types[index])}{values_clause}: {result.reason}",
            locations=[self.get_parameter_location(index), operand.get_location()],
            help="refine its type with R.match_cast" if is_underspecified else "",
        )

    def accepts_type(self, index: int, type_: Type) -> bool:
        """Whether TVM accepts an argument of `type_` for parameter `index`, regardless of the other arguments."""
        return TypeMatcher({}).match_types(self.types[index], type_).check_result < BaseCheckResult.UNDERSPECIFIED

    def bind_symbols(self, rule: Rule, operands: dict[int, SourceOperand]) -> dict[Var, Expr]:
        """Return the value that `operands` give each symbol. Raise `DiagnosticError` for one that TVM rejects."""
        symbol_values: dict[Var, Expr] = {}
        matcher = TypeMatcher(symbol_values)
        for index, operand in operands.items():
            result = matcher.match_types(self.types[index], operand.node.type)
            if result.check_result >= BaseCheckResult.UNDERSPECIFIED:
                raise DiagnosticError(self.make_mismatch_diagnostic(rule, index, operand, result))
        return symbol_values

    def find_symbol_conflict(
        self, operands: dict[int, SourceOperand], symbol_values: dict[Var, Expr]
    ) -> Diagnostic | None:
        """Return a warning if `operands` give a symbol two values. TVM misses this: it does not substitute them."""
        for index, operand in operands.items():
            expected = self.types[index]
            result = match_types(substitute_symbols(expected, symbol_values), operand.node.type)
            if not result.is_impossible:
                continue
            used = [symbol for symbol in symbol_values if symbol in collect_variables(*collect_dimensions(expected))]
            values = format_list(f"{symbol.name} = {format_dimension(symbol_values[symbol])}" for symbol in used)
            source_indices = [
                next(i for i in operands if symbol in collect_defined_symbols(self.types[i])) for symbol in used
            ]
            source_locations = [
                operands[i].get_location("gives a symbol its value")
                for i in dict.fromkeys(source_indices)
                if i != index
            ]
            diagnostic = self.make_mismatch_diagnostic(
                rules.RELAX_UNCHECKED_CALL, index, operand, result, values and f" with {values}"
            )
            return diagnostic._replace(
                locations=[*diagnostic.locations, *source_locations], rule=diagnostic.rule.to_warning()
            )
        return None
