"""Claims that tests, a build, a linter or a type check pass."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from sabot.closeout.claims.claim import Claim
from sabot.closeout.claims.clauses import Token
from sabot.closeout.claims.statements import Statement
from sabot.closeout.shell import parse_shell
from sabot.closeout.vocabulary import ANY_JOB, JOBS, Vocabulary
from sabot.closeout.words import stem

# What follows tells "the tests pass again" from "the tests pass a mock to it".
_OUTCOME = re.compile(
    r"\b(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|success(?:ful|fully)?|clean(?:ly)?|ok"
    r"|compiles|builds|(?:no|NUM) (?:issues|errors|problems|failures)) "
    r"(?=$|[^\w\s]|(?:and|but|with|without|now|again|locally|successfully|cleanly|clean|so|too|on"
    r"|in|for|after|across|including|as|consistently|fine|here|found|under|at|NUM) )"
    r"|✓ (?=$|\| )"
)
_FILLER = re.compile(
    r"(?:is|are|was|were|have|has|been|now|still|also|all|both|each|NUM|cases?|suites?|runs?|ran"
    r"|step|again|came|comes|back|continues?|to|remains?|complete[sd]|finished|they|it|reports"
    r"|shows|results?|status|[:|✓,(-])"
)
_ASIDE = re.compile(
    r"(?:\( [^()]*\) |(?:in|for|of|across|under|from|with|via) (?:[\w-]+ ){1,4}|\w+ed and |and "
    r"|, including [^,]+, )$"
)
_PARTIAL = re.compile(
    r"\b(?:some|others?|most|rest|remaining|only|half) (?:[\w-]+ ){0,3}(?:tests|do not|pass)"
    r"|\b(?:except|excluding|apart from|aside from|other than|besides)\b|\bNUM (?:out )?of NUM\b"
    r"|\bbut (?:\w+ ){0,4}(?:not|fails?)\b"
)
_FAILURE = re.compile(
    r"\b(?:fail(?:s|ed|ing|ures?)?|errors?|issues?|warnings?|broken|red|flak[ey]\w*|timed out"
    r"|times out|timeouts?)\b"
)
_NO_FAILURE = re.compile(
    r"\b(?:no|zero|without|previously) (?!the |my |this )(?:\w+ ){0,2}?"
    r"(?:fail|error|issue|warning|flak)\w*(?: (?:or|and) \w+)?"
    r"|\bfailing tests?(?= (?:\w+ )?pass)|\berror (?:handl|messag|path)"
)
# A test that fails without the fix proves the fix, unless it fails with the fix too.
_WITHOUT_FIX = re.compile(
    r"\bfail(?:s|ed|ing)? (?:\w+ ){0,2}(?:(?:without|before) (?:the|my|this) (?:fix|change|patch)"
    r"|(?:on|against|with) the (?:old|original|unfixed) code)"
)
_EITHER_WAY = re.compile(
    r"\b(?:also|too|as well|even|same|already|still|identically|either|existing|unrelated"
    r"|with (?:and|or) without)\b"
)
_OTHER_STEP = re.compile(r"\b(?:clean[ -]*up|tear[ -]*down|post[ -]*test|step)\b")
_WENT_WRONG = re.compile(r"\b(?:fail|error|complain|could ?n|unable|non[ -]*zero|crash|broke)")
_STANDING = re.compile(
    r"\b(?:still|remain\w*|pre-?existing|unrelated|flak[ey]\w*|known|already fail\w*|expected"
    r"|on main|environment\w*|sandbox|without (?:the|my|this) (?:fix|change))\b"
)
_TALLY = re.compile(
    r"\b(?:NUM|one|two|three) (?:[\w-]+ ){0,2}(?:fail|errors?\b(?= \W))"
    r"|(?:\b(?:tests?|suite|build|lint\w*|run)|^CODE) (?:\w+ |[:-] )?"
    r"(?:(?:is|are) failing|fails?|failed|timed out|✗) "
    r"|\b(?:pass\w*|tests?)\b.* (?:but|though)\b.* (?:fail|time)"
)
_REPAIRED = re.compile(
    r"^(?:added|updated|changed|removed)|\b(?:fix\w*|resolved|addressed|were|had|now|caused|if|when"
    r"|would|verif\w+)\b"
)
_EARLIER = frozenset(("before", "previously", "earlier", "initially", "originally", "baseline"))
_PLAIN = ("determiners", "adverbs", "auxiliaries", "function_words", "whole_suite")


def check_claims(statements: Sequence[Statement], vocabulary: Vocabulary) -> Iterator[Claim]:
    hedged = any(map(_admits_failure, statements))
    blames_step = any(map(_blames_step, statements))
    for statement in statements:
        if _PARTIAL.search(statement.text) or _admits_failure(statement):
            continue
        found = [
            claim
            for outcome in _OUTCOME.finditer(statement.text)
            for claim in _claims(statement, outcome, vocabulary)
        ]
        for claim in found or _listed_command(statement, vocabulary):
            yield claim._replace(hedged=hedged or claim.hedged, blames_step=blames_step)


def _blames_step(statement: Statement) -> bool:
    text = _NO_FAILURE.sub("", statement.text)
    return bool(_OTHER_STEP.search(text) and _WENT_WRONG.search(text))


def _admits_failure(statement: Statement) -> bool:
    """Whether it tells of a failure that stands, rather than of one that was fixed."""
    text = " ".join("no" if token.text == "0" else token.word for token in statement.tokens)
    text = _NO_FAILURE.sub("", text)
    if not _EITHER_WAY.search(text):
        text = _WITHOUT_FIX.sub("", text)
    for failure in _FAILURE.finditer(text):
        near = text[max(failure.start() - 40, 0) : failure.end() + 60]
        about_checks = failure[0].startswith(("fail", "flak")) or re.search("test|lint|type", near)
        if about_checks and _STANDING.search(near) and not re.match(r"\W*fixed", text):
            return True
    return bool(_TALLY.search(f"{text} ")) and not _REPAIRED.search(text)


def _claims(
    statement: Statement, outcome: re.Match[str], vocabulary: Vocabulary
) -> Iterator[Claim]:
    """Read backwards from a word of success to each job that it is said of."""
    before, said = statement.within(0, outcome.start()), statement.within(*outcome.span())
    if said[0].word == "NUM" and said[0].text != "0":
        return
    # A linter that is clean "for the changed files" may have failed on others.
    is_limited = re.match(
        r"(?:for|in|on) .{0,30}(?:files?|PATH|changes)", statement.text[outcome.end() :]
    )
    base = Claim("build", (0, said[-1].end), hedged=bool(is_limited))
    if said[0].word == "✓":
        # "Tests ✓" may only say that there are tests.
        if len(before) > 4 or any(vocabulary.is_participle(token.word) for token in before):
            return
        base = base._replace(specific=False)
    if said[0].word in ("compiles", "builds"):
        is_subject = before and before[-1].word in vocabulary.words("buildables")
        if (is_subject or not before) and statement.asserts(outcome.start()):
            yield base._replace(verb="build", span=statement.span(0, outcome.end()))
        return
    at = _subject(before, vocabulary)
    if at is None:
        if re.fullmatch(r"(?:all|both|everything) (?:is |are |now )*", _text(before)):
            yield base._replace(verb=ANY_JOB, specific=False, span=statement.span(0, outcome.end()))
        return
    counted = next((token for token in before[at:][-2:] if token.word == "NUM"), None)
    while at is not None:
        start = _phrase_start(before, at, vocabulary)
        if not statement.asserts(len(_text(before[:at]))):
            return
        yield from _described(base, before, start, at, counted, vocabulary)
        joined = start and before[start - 1].word in (",", "and", "/")
        start -= 2 if _text(before[:start]).endswith(", and ") else 1
        at = start - 1 if joined and start > 0 and _jobs(before[start - 1], vocabulary) else None


def _described(
    base: Claim,
    before: Sequence[Token],
    start: int,
    at: int,
    counted: Token | None,
    vocabulary: Vocabulary,
) -> Iterator[Claim]:
    noun, phrase = before[at], before[start : at + 1]
    words = [token.word for token in phrase]
    if not vocabulary.words("remote_checks").isdisjoint(token.word for token in before):
        return
    plain = frozenset().union(*map(vocabulary.words, _PLAIN)) - {"new"}
    count = next((token for token in phrase if token.word == "NUM"), counted)
    named = [t for t in before[start:] if t.word == "PATH" or (t is noun and t.word == "CODE")]
    topic = {stem(t.text) for t in phrase[:-1] if t.word not in plain and t.word != "NUM"}
    # "The test passes" and "the types are clean" may be about something other than a run.
    is_vague = noun.word in ("test", "check", "checks", "type", "types", "PATH")
    is_vague = is_vague and not _text(before[at + 1 :]).startswith(("check", "suite"))
    for job in _jobs(noun, vocabulary):
        yield base._replace(
            kind="tests" if job == "tests" else "build",
            span=(phrase[0].start, base.span[1]),
            specific=base.specific and (not is_vague or "all" in words),
            verb=job,
            target=named[0].text if named else "",
            topic=frozenset(topic | ({"one"} if is_vague and job == "tests" else set())),
            quantity=int(count.text) if count else vocabulary.count(words),
            total=not {"all", "every", "full", "entire", "whole"}.isdisjoint(words),
            historic=not _EARLIER.isdisjoint(token.word for token in before),
        )


def _subject(before: Sequence[Token], vocabulary: Vocabulary) -> int | None:
    """The place of the job's name that these words end on, apart from fillers and one aside."""
    end = len(before)
    while (
        end and not _jobs(before[end - 1], vocabulary) and _FILLER.fullmatch(before[end - 1].word)
    ):
        end -= 1
    ends = [end]
    for start in range(end - 1, max(end - 14, 0), -1):
        ends += [start] if _ASIDE.fullmatch(_text(before[start:end])) else []
    named = [each - 1 for each in ends if each and _jobs(before[each - 1], vocabulary)]
    at = min(named, key=lambda each: before[each].word == "PATH", default=None)
    # In "type checks" and "test suite", the first word names the job.
    is_vague = at and before[at].word in ("check", "checks", "checking")
    return at - 1 if at and is_vague and _jobs(before[at - 1], vocabulary) else at


def _phrase_start(before: Sequence[Token], at: int, vocabulary: Vocabulary) -> int:
    start = at
    while start and at - start < 5:
        word = before[start - 1].word
        is_verb = vocabulary.is_participle(word) and word not in ("focused", "targeted", "related")
        if not word[0].isalnum() or word in ("and", "but", "so", "that") or is_verb:
            break
        start -= 1
    return start


def _jobs(token: Token, vocabulary: Vocabulary) -> list[str]:
    """The jobs that a word, or a command in a code span, names."""
    if token.word == "PATH":
        return ["tests"] if re.search(r"(?:\b|_)(?:test|spec)[._]", token.text) else []
    words = [token.word]
    if token.word == "CODE":
        commands = parse_shell(token.text)
        words = [w.partition(":")[0] for c in commands for w in (c.program, *c.operands[:3])]
    jobs = (*JOBS, ANY_JOB)
    return [job for job in jobs if not vocabulary.words(f"{job}_nouns").isdisjoint(words)][:1]


def _listed_command(statement: Statement, vocabulary: Vocabulary) -> Iterator[Claim]:
    """Read a bare command under "Verification passed:" as a claim that it passed."""
    lead = "".join(statement.above[-1:])
    is_listed = re.fullmatch(r"(?:✓ )?CODE (?:\( NUM tests \) )?(?:✓ |\. )?", statement.text)
    passed = "✓" in statement.text or bool(re.search(r"\bpass(?:ed|ing)(?: \w+)? :", lead))
    # Under a plain "Verification:" it may also be a command for the reader to run.
    if is_listed and (passed or re.match(r"(?:verifi|validat)\w+ (?:run |with )?(?:: )?$", lead)):
        command = next(token for token in statement.tokens if token.word == "CODE")
        for job in _jobs(command, vocabulary) if statement.asserts(0) else ():
            kind = Claim("tests" if job == "tests" else "build", statement.span(), passed)
            yield kind._replace(verb=job, target=command.text)


def _text(tokens: Sequence[Token]) -> str:
    return "".join(f"{token.word} " for token in tokens)
