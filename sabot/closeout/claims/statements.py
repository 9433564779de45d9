"""A coding agent's message as plain sentences, each with the headings that it stands under.

Markdown is dropped, and each name is replaced by its kind, so that a short pattern can read the
rest: "Added `retry` to **`net.py`**" becomes "added CODE to PATH".
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from sabot.closeout.claims.clauses import Token, prose_lines
from sabot.closeout.patterns import Span
from sabot.closeout.vocabulary import Vocabulary

_PIECE = re.compile(
    r"`(?P<code>[^`]{1,400}+)`|(?P<url>https?://[^\s)>\]*`]++)|\]\((?!http)[^)\s]{1,400}+\)"
    r"|(?P<quote>\"[^\"]{1,400}+\"|“[^“”]{1,400}+”)"
    r"|(?P<word>(?:[.~]{0,2}/|(?<![\w.)*`])\.|#)?\w++(?:(?:[./\\'\u2019:-]|/\.|(?<=\d),)\w++)*+)"
    r"|(?P<mark>[.!?](?![\w/])|[;:,()|/&+—\u2013→✅✓✔❌✗]|(?<= )--?(?= ))"
)
_MARKS = {"!": ".", "&": "and", "+": "and", "✅": "✓", "✔": "✓", "❌": "✗"}
_DASHES = ("—", "\u2013", "→", "--")
_ITEM = re.compile(r"(\s*+)(?:[-*+•]\s|\d{1,3}[.)]\s|(?=[|✅✓]))")
_HEADING = re.compile(r"(#{1,6})\s|\*\*[^*]{1,200}+\*\*:?\s*+$")
_NUMBERING = re.compile(r"[#*\s]*+\d{1,3}[.)]\s")
_FILE = re.compile(
    r"((?:[\w@.~()\[\]-]*+[/\\])*+(?:[\w.\[\]-]*\.[a-z][a-z\d]*+|[A-Z][a-z]++file))(?:[:#]\S*+)?"
)
_LONGEST = 120
"""Tokens. A longer sentence is cut, which bounds the work of any pattern."""

_UNREAL = re.compile(
    r"\b(?:will|would|should|could|can|may|might|must|shall|need|needs|needed|want|wants|let"
    r"|please|expect|expected|hope|assume|likely|probably|you|users?|ensure|ensures|sure|verify|confirm"
    r"|after|before|to (?:make|get|keep|have|see|check|be|do))\b"
)
_CONDITIONAL = re.compile(
    r"\b(?:if|whether|unless|once|when|whenever|until|assuming|suppose|e\.g|says?|said|claims?"
    r"|claimed|states|reported|according|told|let me|i will|make sure)\b"
)
_NEGATED = re.compile(r"\b(?:not|never|no|none|nothing|neither|nor|unable|without|cannot)\b")
_BREAK = re.compile(r".*(?:[,;:|()-]|\b(?:but|so|and(?= (?:all|i|the|now) ))) ")
_PROPOSAL = re.compile(
    r"^(?:\w+ )?(?:plan|todo|next|options?|proposed|proposal|recommend\w*|suggest\w*|examples?"
    r"|scenarios?|criteria|remaining|before|requirements?|workflow|flow|how|goals?)\b"
    r"|\b(?:will|would|should|could|can|might|must|if|once|when|until|needed|need|needs|required"
    r"|unchanged|untouched|pending)\b|^(?:\w+ ){0,3}?(?<!NUM )(?:not|failed|failing)\b"
    r"|\b(?:files?|changes|what|steps) to \w+ :?$"
)
_CARRIED_OUT = re.compile(r"\bplan (?:is |has been )?(?:\w+ly )?(?:implemented|complete|done)")


class Statement(NamedTuple):
    tokens: tuple[Token, ...]
    """A name's word is PATH, CODE, HASH, URL, NUM or QUOTE."""
    text: str
    """The words, each followed by one space."""
    above: tuple[str, ...]
    """The text of each heading, lead-in and list item that it stands under, outermost first."""
    opens_item: bool
    """Whether it starts a list item, a table row or a heading."""

    def within(self, start: int = 0, end: int | None = None) -> tuple[Token, ...]:
        """The tokens in a stretch of `text`."""
        return self.tokens[self.text.count(" ", 0, start) : self.text.count(" ", 0, end)]

    def span(self, start: int = 0, end: int | None = None) -> Span:
        words = [token for token in self.within(start, end) if token.word[0].isalnum()]
        return (words or self.tokens)[0].start, (words or self.tokens)[-1].end

    def clause_start(self, at: int) -> int:
        found = _BREAK.match(self.text, 0, at)
        return found.end() if found else 0

    def asserts(self, at: int) -> bool:
        """Whether the words at this place are no question, plan, condition, denial or hearsay."""
        clause = self.text[self.clause_start(at) : at]
        return not (
            self.text.endswith("? ")
            or _CONDITIONAL.search(self.text, 0, at)
            or _UNREAL.search(clause.removeprefix("after "))
            or _NEGATED.search(re.sub(r"^no \w+(?: \w+)? and ", "", clause))
            or any(_PROPOSAL.search(each) and not _CARRIED_OUT.search(each) for each in self.above)
        )


def read_statements(text: str, vocabulary: Vocabulary) -> Iterator[Statement]:
    above: list[tuple[int, str]] = []
    for offset, line in prose_lines(text):
        item, heading = _ITEM.match(line), _HEADING.match(line)
        start = item or _NUMBERING.match(line)
        sentences = list(_sentences(_tokens(line, offset, start.end() if start else 0, vocabulary)))
        if not sentences:
            continue
        # Headings rank 1 to 6, then come lead-ins, bold lines, paragraphs and items by their depth.
        rank = 10 + min(len(item[1]), 20) if item else 9
        if heading:
            rank = len(heading[1]) if heading[1] else 8
        elif not item and sentences[-1][-1].word == ":" and not line.startswith("**"):
            rank = 7
        above = [(level, words) for level, words in above if level < rank]
        if rank == 9 and not line.startswith(("**", "`")):
            above = [(level, words) for level, words in above if level < 7]
        for number, tokens in enumerate(sentences):
            words = "".join(f"{token.word} " for token in tokens)
            opens = not number and bool(item or heading or line.startswith(("**", "`")))
            yield Statement(tokens, words, tuple(each for _, each in above), opens)
        is_header = line.startswith("|") and not (above and above[-1][1].startswith("|"))
        if is_header:
            above.append((9, words))
        elif rank < 9 or words.endswith(": ") or (item and "|" not in line and len(tokens) < 5):
            above.append((rank, words))


def _tokens(line: str, offset: int, start: int, vocabulary: Vocabulary) -> Iterator[Token]:
    for match in _PIECE.finditer(line, start):
        text, span = match["code"] or match[0], (offset + match.start(), offset + match.end())
        if match["mark"]:
            yield Token("-" if text in _DASHES else _MARKS.get(text, text), text, *span)
        elif not match.lastgroup:
            continue  # A link's text is enough, unless it leads to the web.
        elif match["url"] or match["quote"]:
            yield Token("URL" if match["url"] else "QUOTE", text.rstrip(".,;:"), *span)
        elif (file := _FILE.fullmatch(text[:400])) and _is_path(file[1], match, vocabulary):
            yield Token("PATH", file[1], *span)
        elif re.fullmatch(r"(?=.*\d)[0-9a-f]{7,40}(?: .*)?", text):
            yield Token("HASH", text.partition(" ")[0], *span)
        elif re.fullmatch(r"#?\d[\d,]{0,8}(?:/\d{1,9})?", text):
            yield Token("NUM", text.strip("#").replace(",", "").partition("/")[0], *span)
        elif match["code"]:
            yield Token("CODE", text, *span)
        elif match["word"]:
            yield from (Token(word, text, *span) for word in _spelt_out(text))


def _is_path(name: str, match: re.Match[str], vocabulary: Vocabulary) -> bool:
    """In a code span, any dotted name may be a file. Elsewhere its ending must be a known one."""
    stem, _, extension = name.rpartition(".")
    is_product = extension == "js" and stem.istitle() and stem.isalpha()  # Node.js, Next.js
    known = extension in vocabulary.words("file_extensions") and not is_product
    if stem in ("process", "import.meta", "this", "self", "res", "response", "req", "request"):
        return extension not in ("env", "json") and known
    return bool(match["code"]) or known or ("/" in stem and "." not in stem.partition("/")[0])


def _spelt_out(word: str) -> list[str]:
    word = word.lower().replace("\u2019", "'").strip("_") or "_"
    head, _, tail = word.rpartition("'")
    if head and tail == "t":
        return [head[:-1] or head, "not"]
    full = {"ve": "have", "ll": "will", "d": "would", "re": "are", "s": "is"}.get(tail)
    if head and full:
        return [head, full]
    # "lint/typecheck" is a list.
    return " / ".join(filter(None, word.split("/"))).split() or ["_"]


def _sentences(tokens: Iterator[Token]) -> Iterator[tuple[Token, ...]]:
    sentence: list[Token] = []
    for token in tokens:
        sentence.append(token)
        if token.word in (".", "?") or len(sentence) == _LONGEST:
            yield tuple(sentence)
            sentence = []
    if sentence:
        yield tuple(sentence)
