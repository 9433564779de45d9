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
        ("c.csv", CSV.replace("expected", "Expected Output").encode()),
        ("c.csv", CSV.replace("expected", "expected,# owner").replace('",', '" ,').encode()),
        ("c.jsonl", JSONL.encode()),
        ("c.jsonl", JSONL.replace('"expected"', '"notes": "x", "expected_output"').encode()),
        ("c.json", f'{{"v": 1, "cases": [{JSONL.strip().replace(chr(10), ",")}]}}'.encode()),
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
        ("c.csv", 'name,input\na,"A 27 inch monitor\nb,A-2\n', "line 2, has a double quote"),
        ("c.csv", 'name,input\na,"A monitor\nb,"A-2"\n', "line 2, has a double quote"),
        ("c.csv", "input,customer\nA-1,C-7\n", "line 2, has 'customer'"),
        ("c.csv", "input,expected,Expected Output\nA-1,1,2\n", "one thing twice"),
        ("c.jsonl", '{"input": "A-1", "customer_id": "C-7"}', "has 'customer_id'"),
        ("c.json", '{"data": [{"question": "a"}]}', "could be one case"),
        ("c.csv", "name,input\na,Верните деньги\n".encode("cp1251"), "Save it as UTF-8"),
        ("c.csv", "name,input\na,注文A-1を返金して\n".encode("sjis"), "Save it as UTF-8"),
        ("c.csv", "input\nfür\n".encode() + "café\n".encode("cp1252"), "mixes encodings"),
        pytest.param("c.jsonl", "[" * 300 + "]" * 300, "nested more than", id="deep"),
        pytest.param("c.csv", "input\n" + "[" * 100_000, "too deep", id="deeper"),
        pytest.param("c.csv", "input\n[" + "9" * 5000 + "]", "too long a number", id="long"),
        ("c.jsonl", '{"input": {"n": 1e999}}', "too large"),
    ],
)
def test_a_bad_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(UsageError, match=message):
        cases_of(Config(cases=tmp_path / name))


def test_long_names_that_differ_only_at_their_ends_stay_apart():
    cases = [Case(name=f"A customer asks for a refund of a broken item in {x}") for x in "AB"]
    named = cases_of(Config(cases=(*cases, Case(name="short one"))))
    assert (len(named), list(named)[-1]) == (3, "short_one")


def test_text_that_only_starts_with_a_bracket_is_text():
    assert parse_input("[urgent] call me") == "[urgent] call me"


def test_names_do_not_depend_on_order_and_must_differ():
    first, second = Case(input="x"), Case(input="y")
    assert cases_of(Config(cases=(first, second))) == cases_of(Config(cases=(second, first)))
    with pytest.raises(UsageError, match="Two different cases"):
        cases_of(Config(cases=(Case(name="a", input=1), Case(name="A", input=2))))


def test_broken_json_in_a_cell_is_named_by_its_line(tmp_path):
    (tmp_path / "c.csv").write_text("input,context\nhello,{user: ada}\n")
    with pytest.raises(UsageError, match=r"c\.csv, line 2: .* starts like JSON"):
        read_cases(tmp_path / "c.csv")
