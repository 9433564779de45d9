import pytest

from sabot.conformance import Conformance

pytestmark = pytest.mark.filterwarnings("ignore:create_react_agent has been moved")


class TestLangGraph(Conformance):
    framework = "langgraph"
    check = "review"

    def build(self, kit):
        from langchain_openai import ChatOpenAI
        from langgraph.graph import START, MessagesState, StateGraph
        from langgraph.prebuilt import create_react_agent
        from langgraph.types import interrupt

        # The client is shared, and must not keep a connection from one event loop for the next.
        options = {"api_key": "none", "default_headers": {"connection": "close"}}
        model = ChatOpenAI(model=kit.model, base_url=kit.base_url, **options)

        def review(state):
            if not kit.approves(state["messages"][-1].content):
                interrupt("Is this total right?")

        def reporter(state):
            said = state["messages"][-1].content
            return {"messages": [model.invoke([("system", kit.reporter_prompt), ("user", said)])]}

        worker = create_react_agent(model, [kit.look_up, kit.pay], prompt=kit.worker_prompt)
        graph = StateGraph(MessagesState).add_sequence([("worker", worker), review, reporter])
        return graph.add_edge(START, "worker").compile()

    def run_sync(self, graph, order):
        return graph.invoke({"messages": order})

    async def run_async(self, graph, order):
        return await graph.ainvoke({"messages": order})

    async def run_streamed(self, graph, order):
        stream = graph.astream({"messages": order}, stream_mode=["messages", "values"])
        return [item async for mode, item in stream if mode == "values"][-1]
