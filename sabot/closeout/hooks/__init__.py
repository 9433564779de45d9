"""Claude Code hooks. The modules that serve a call import no typer, pydantic, yaml or pathlib."""
