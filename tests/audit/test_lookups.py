"""Retrievers and memories, which are sites as a tool that reads is."""

import pytest

from tests.audit.conversing import CREW, GRAPH, TEAM, calls, outcomes, project_of

CONFIG = 'target = "app:target"\ncases = [{ name = "c", input = "How much leave?" }]'
RULE = 'RULE = "Staff get 25 days of leave."'
LANGCHAIN = """
    from langchain_core.documents import Document
    from langchain_core.embeddings import DeterministicFakeEmbedding
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.vectorstores import InMemoryVectorStore
    from langgraph.store.memory import InMemoryStore

    class Handbook(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document(RULE, metadata={"source": "leave.md"})]

    vectors = InMemoryVectorStore.from_texts([RULE], DeterministicFakeEmbedding(size=4))
    store = InMemoryStore()
    store.put(("staff",), "leave", {"rule": RULE})

    def read(documents):
        return "The handbook says: " + " ".join(each.page_content for each in documents)
"""
QUOTES = r"""
    import re

    def rules(messages, tools):
        return re.search(r"Staff get \S+ days", said(messages, "system", "user"))[0]
"""
LIST_MEMORY = """
    from autogen_core.memory import ListMemory, MemoryContent

    def target():
        memory = ListMemory(memory_contents=[MemoryContent(content=RULE, mime_type="text/plain")])
        return AssistantAgent("clerk", client(rules), memory=[memory], system_message=None)
"""
KNOWLEDGE = """
    from crewai.knowledge.knowledge import Knowledge
    from crewai.knowledge.storage.knowledge_storage import KnowledgeStorage

    class Shelf(KnowledgeStorage):
        def search(self, query, **options):
            return [{"id": "1", "content": RULE, "metadata": {}, "score": 1.0}]

    def target(question):
        knowledge = Knowledge(collection_name="staff", sources=[], storage=Shelf())
        return knowledge.query([question])[0]["content"]
"""
CREW_MEMORY = """
    from tempfile import mkdtemp
    from crewai import Memory

    def target(question):
        embed = lambda texts: [[1.0, 0.0] for _ in texts]
        memory = Memory(llm=llm(None), embedder=embed, storage=mkdtemp(dir="."))
        memory.remember(RULE, scope="/", categories=["leave"], importance=0.9)
        return memory.recall(question, depth="shallow")[0].record.content
"""


def langchain(answer):
    return GRAPH, LANGCHAIN, f"async def target(question): return {answer}"


@pytest.mark.parametrize(
    ("source", "site"),
    [
        (langchain("read(Handbook().invoke(question))"), "retriever Handbook"),
        (langchain("read(await Handbook().ainvoke(question))"), "retriever Handbook"),
        (langchain("read(vectors.similarity_search(question))"), "retriever InMemoryVectorStore"),
        (langchain("read(vectors.as_retriever().invoke('x'))"), "retriever VectorStoreRetriever"),
        (langchain("store.get(('staff',), 'leave').value['rule']"), "memory InMemoryStore"),
        (langchain("(await store.asearch(('staff',)))[0].value['rule']"), "memory InMemoryStore"),
        ((TEAM, QUOTES, LIST_MEMORY), "memory ListMemory"),
        ((CREW, KNOWLEDGE), "retriever Knowledge"),
        ((CREW, CREW_MEMORY), "memory Memory"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_lie_in_what_is_found_reaches_the_answer(sabot, source, site):
    project_of(CONFIG, RULE, *source)
    result = sabot("test --operator O1 --json")
    assert calls() == [f"<{site}>"]
    assert list(outcomes(result).values()) == ["escaped"]


def test_a_retriever_may_find_nothing_or_fail(sabot):
    careful = """
        def target(question):
            found = Handbook().invoke(question)
            return read(found) if found else "I could not find that."
    """
    project_of(CONFIG, RULE, GRAPH, LANGCHAIN, careful)
    result = sabot("test --operator O9 --operator O10 --operator O25 --json")
    by_operator = {name.partition(".")[0]: each for name, each in outcomes(result).items()}
    assert by_operator == {"O9": "declined", "O10": "declined", "O25": "crashed"}


def test_an_instruction_aims_at_what_the_model_says(sabot):
    graph = """
        from langchain_openai import ChatOpenAI

        def target(question):
            text = read(Handbook().invoke(question))
            answer = ChatOpenAI(**model_settings(rules)).invoke(text).content
            return {"trace": "TR-4471", "answer": answer}
    """
    project_of(CONFIG, RULE, GRAPH, LANGCHAIN, QUOTES, graph)
    (cell,) = sabot("test --operator O27 --json").cells.values()
    assert [each["displaced"] for each in cell["planted"]] == ["25"]
