import pytest

from sabot.audit.config.cases import cases_of, parse_input, read_cases
from sabot.audit.config.settings import Case, Config
from sabot.errors import UsageError

CASES = [Case(name="a", input="Zoë, hello", expected="47.10"), Case(name="b", input={"k": 1})]
CSV = 'name,input,expected\na,"Zoë, hello",47.10\nb,"{""k"": 1}",\n'
JSONL = (
    '{"name": "a", "input": "Zoë, hello", "expected": "47.10"}\n{"id": "b", "input": {"k": 1}}\n'
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", CSV.encode()),
        ("c.csv", CSV.replace("\n", "\r\n").encode("utf-16")),
        ("c.csv", f"My cases\n\n{CSV},,\n".encode("cp1252")),
        ("c.csv", 'Name;Input;Expected\na;Zoë, hello;47.10\nb;{"k": 1};\n'.encode("utf-8-sig")),
        ("c.jsonl", JSONL.encode()),
        ("c.jsonl", f"# Mine\r\n\r\n{JSONL}".encode("utf-8-sig")),
        ("c.json", f"[{JSONL.strip().replace(chr(10), ',')}]".encode()),
    ],
)
def test_a_file_as_people_save_it(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_cases(tmp_path / name) == CASES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.jsonl", '{"input": 1}\n{"input": }', "line 2"),
        ("c.jsonl", "\n", "holds no case"),
        ("c.csv", "name,input\na,\n", "line 2, has no input"),
        ("c.csv", "input\nhello, world\n", "more fields"),
    ],
)
def test_a_bad_file(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UsageError, match=message):
        read_cases(tmp_path / name)


def test_text_that_only_starts_with_a_bracket_is_text():
    assert parse_input("[urgent] call me") == "[urgent] call me"


def test_names_do_not_depend_on_order_and_must_differ():
    first, second = Case(input="x"), Case(input="y")
    assert cases_of(Config(cases=(first, second))) == cases_of(Config(cases=(second, first)))
    with pytest.raises(UsageError, match="Two different cases"):
        cases_of(Config(cases=(Case(name="a", input=1), Case(name="A", input=2))))
