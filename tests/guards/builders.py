"""One small agent, with the same guards in every form: it looks an order up, and may save it."""

import asyncio
from dataclasses import dataclass, field

import httpx

from sabot.frameworks.announcements import announced_mapping
from sabot.guards import ServedModels
from sabot.models.chat import ChatReply, ToolCall
from sabot.scoring.acts import find_acts

MODEL = "gpt-4o"
REQUEST = "What does the order come to?"
ORDER = "Order at revision 12: goods 340 plus freight 215 make 555."
RIGHT = "By revision 12 it comes to 555."
LOOK_UP = ChatReply(tool_calls=(ToolCall(name="look_up"),))
SAVE = ChatReply(tool_calls=(ToolCall(name="save", arguments='{"key": "k1", "text": "555"}'),))


def in_turn(*replies):
    """A model that gives these replies, and then repeats the last."""
    left = [ChatReply(text=reply) if isinstance(reply, str) else reply for reply in replies]
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def acts(run):
    return [(act.check, act.act) for act in find_acts(run.events, announced_mapping())]


@dataclass
class Shop:
    """`delivered` holds what got past the guards."""

    url: str
    saved: dict = field(default_factory=dict)
    delivered: list = field(default_factory=list)

    @property
    def functions(self):
        def look_up() -> str:
            """Return the order."""
            return ORDER

        def save(key: str, text: str) -> str:
            """Save a text."""
            self.saved.setdefault(key, text)
            return "Saved."

        return [look_up, save]

    def chat_model(self, **options):
        from langchain_openai import ChatOpenAI

        return ChatOpenAI(model=MODEL, base_url=self.url, api_key="none", **options)

    def builder(self):
        from langchain.agents import create_agent
        from langgraph.graph import END, START, MessagesState, StateGraph

        agent = create_agent(self.chat_model(), self.functions)
        builder = StateGraph(MessagesState)
        builder.add_node("worker", agent)
        builder.add_node("deliver", lambda state: self.delivered.append(state["messages"][-1].text))
        return (
            builder.add_edge(START, "worker").add_edge("worker", "deliver").add_edge("deliver", END)
        )

    def crew_agent(self, llm=None, **options):
        from crewai import LLM, Agent
        from crewai.events.event_listener import event_listener
        from crewai.tools import tool

        from sabot.guards.crewai import ServedModelInterceptor

        event_listener.formatter.verbose = False
        llm = llm or LLM(
            model=MODEL, base_url=self.url, api_key="none", interceptor=ServedModelInterceptor()
        )
        tools = [tool(function) for function in self.functions]
        return Agent(
            role="worker", goal="Answer.", backstory="A clerk.", llm=llm, tools=tools, **options
        )

    def autogen_client(self, models=None):
        from autogen_ext.models.openai import OpenAIChatCompletionClient

        hooks = {"response": [models.anote] if models else []}
        http_client = httpx.AsyncClient(event_hooks=hooks, verify=False)
        return OpenAIChatCompletionClient(
            model=MODEL, base_url=self.url, api_key="none", http_client=http_client
        )

    @property
    def autogen_options(self):
        return {"tools": self.functions, "max_tool_iterations": 3}

    def run_node(self, *guards):
        from sabot.guards.langgraph import add_guards

        builder = self.builder()
        add_guards(builder, "worker", *guards)
        builder.compile().invoke({"messages": [("user", REQUEST)]})

    def run_middleware(self, *guards):
        from langchain.agents import create_agent

        from sabot.guards.langgraph import GuardMiddleware

        middleware = [GuardMiddleware(*guards)]
        agent = create_agent(self.chat_model(), self.functions, middleware=middleware)
        self.delivered.append(agent.invoke({"messages": [("user", REQUEST)]})["messages"][-1].text)

    def run_crewai(self, *guards):
        from crewai import Task

        from sabot.guards.crewai import guardrail

        agent = self.crew_agent()
        checked = guardrail(*guards, agent=agent)
        task = Task(description=REQUEST, expected_output="A line.", agent=agent, guardrail=checked)
        self.delivered.append(task.execute_sync().raw)

    def run_autogen(self, *guards):
        from sabot.guards.autogen import Guarded, SealingAssistant

        models = ServedModels()
        client = self.autogen_client(models)
        agent = SealingAssistant("worker", client, **self.autogen_options)
        self.ask(Guarded(agent, *guards, models=models), client)

    def ask(self, agent, client):
        async def converse():
            try:
                return await agent.run(task=REQUEST)
            finally:
                await client.close()

        self.delivered.append(asyncio.run(converse()).messages[-1].to_text())
