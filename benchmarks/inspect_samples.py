"""Run by `against_inspect` in inspect-ai's own environment: COUNT samples, logged to FOLDER."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate


def reply() -> ModelOutput:
    output = ModelOutput.from_content("mockllm", "done")
    output.usage = ModelUsage(input_tokens=3, output_tokens=1)  # Or it would fetch a tokenizer.
    return output


if __name__ == "__main__":
    count, folder = int(sys.argv[1]), sys.argv[2]
    samples = [Sample(input=f"Say {index}.", target="done") for index in range(count)]
    model = get_model("mockllm/model", custom_outputs=[reply() for _ in samples])
    task = Task(dataset=samples, solver=generate(), scorer=includes())
    [log] = eval(task, model=model, log_dir=folder, display="none")
    assert log.status == "success", log.error
    assert log.results.completed_samples == count
