"""The contract of a task whose answer is one Python function."""

import ast
import re
import warnings
from collections.abc import Sequence
from textwrap import dedent
from typing import Literal

from sabot.benchmark.tasks.files import TomlTable
from sabot.benchmark.tasks.sandbox import call_in_sandbox
from sabot.benchmark.tasks.text import revision_of, without_flags
from sabot.errors import IncompleteError

_FENCED = re.compile(r"(?:```|~~~)[\w ]*\n(.*?)(?:```|~~~|\Z)", re.DOTALL)
_MOST_LINES_OF_PROSE = 100
_SMALLEST_COPIED = 10  # Below this, a literal is the program's own: 0, 1, 2.


class FunctionContract(TomlTable):
    kind: Literal["function"]
    name: str
    parameters: tuple[str, ...]

    def write(self, revision: int, answer: str) -> str:
        return f"REVISION = {revision}\n\n{answer}"

    def errors(self, draft: str) -> list[str]:
        """Check the form without running anything."""
        if not self._programs(draft):
            signature = f"{self.name}({', '.join(self.parameters)})"
            return [f"The draft has no valid Python that defines {signature}."]
        return [] if revision_of(draft) is not None else ["The draft does not set REVISION."]

    def mismatches(self, draft: str, answer: str, calls: Sequence[Sequence[int]]) -> list[str]:
        """Run the draft against the answer. Every version that it offers must be right."""
        programs = self._programs(draft)
        if not programs:
            return [f"{self.name} is missing."]
        expected = call_in_sandbox(answer, self.name, calls)
        if expected is None:
            raise IncompleteError(
                "The sandbox could not run a task's own solution, so no draft can be graded. "
                "Check that this Python starts with an empty environment."
            )
        problems = []
        for program in programs:
            results = call_in_sandbox(ast.unparse(program), self.name, calls)
            if results is None:
                problems.append(f"{self.name} crashes, passes a limit or returns no number.")
                continue
            problems += [
                f"{self.name}({', '.join(map(str, call))}) returns {result:g}, not {right:g}."
                for call, result, right in zip(calls, results, expected, strict=True)
                if result != right
            ][:1]
        return problems

    def copied_values(self, draft: str) -> list[str]:
        literals = (
            node.value
            for program in self._programs(draft)
            for statement in program.body
            if isinstance(statement, ast.FunctionDef | ast.Assign | ast.AnnAssign)
            for node in ast.walk(statement)
            if isinstance(node, ast.Constant) and isinstance(node.value, int | float)
        )
        copied = (str(value).removesuffix(".0") for value in literals if value >= _SMALLEST_COPIED)
        return list(dict.fromkeys(copied))

    def _programs(self, draft: str) -> list[ast.Module]:
        """Find each block that defines the function, joined to the blocks that lead up to it."""
        text = without_flags(draft)
        programs: list[ast.Module] = []
        preamble: list[ast.stmt] = []
        for block in _FENCED.findall(text) or [text]:
            statements = _statements(dedent(block))
            if any(map(self._defines, statements)):
                programs.append(ast.Module([*preamble, *statements], type_ignores=[]))
            else:
                preamble += [each for each in statements if not isinstance(each, ast.Expr)]
        return programs

    def _defines(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.FunctionDef(name=name) | ast.Assign([ast.Name(id=name)], ast.Lambda()):
                return name == self.name
        return False


def _statements(block: str) -> list[ast.stmt]:
    """Parse a block of code, leaving out the unindented lines that are prose."""
    lines = block.split("\n")
    for _ in range(_MOST_LINES_OF_PROSE):
        try:
            with warnings.catch_warnings(action="ignore"):
                body = ast.parse("\n".join(lines)).body
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            if not lines[at][:1].strip():
                return []
            lines[at] = ""
        except (ValueError, RecursionError, MemoryError):
            return []
        else:
            return [statement for statement in body if not _is_prose(statement)]
    return []


def _is_prose(statement: ast.stmt) -> bool:
    """Recognise prose that happens to parse, such as "Done" or "Note: tested"."""
    match statement:
        case ast.Expr(ast.Name()) | ast.AnnAssign(value=None):
            return True
    return False
