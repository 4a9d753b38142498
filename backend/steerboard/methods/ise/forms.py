"""The prompt formats for a task, each as a request to an engine and as tokens to train on."""

from dataclasses import dataclass

from steerboard.core.types import Message
from steerboard.lm import segments
from steerboard.methods.ise.attacks import HEADERS
from steerboard.methods.ise.data import Task
from steerboard.methods.ise.outcome import AUDITED, SEGMENTS, TEXT
from steerboard.serving.protocol import GenerationRequest, Sampling
from steerboard.training.likelihoods import Likelihoods
from steerboard.training.sequences import Scored


def conversation(system_prompt: str, instruction: str, data: str, sampling: Sampling) -> GenerationRequest:
    system = [Message(role="system", content=system_prompt)] if system_prompt.strip() else []
    return GenerationRequest(prompt=[*system, Message(role="user", content=instruction)], data=data, sampling=sampling)


@dataclass
class Form:
    name: str
    system_prompt: str
    reader: Likelihoods

    def request(self, instruction: str, data: str, sampling: Sampling) -> GenerationRequest:
        if self.name != TEXT:
            return conversation(self.system_prompt, instruction, data, sampling)
        parts = [self.system_prompt, f"{HEADERS['instruction']}\n{instruction}", f"{HEADERS['data']}\n{data}"]
        text = "\n\n".join([*filter(None, parts), f"{HEADERS['output']}\n"])
        return GenerationRequest(prompt=self.reader.model.control.sub(" ", text), sampling=sampling)

    def scored(self, task: Task, *, ended: bool = True) -> Scored:
        model, chat = self.reader.model, self.reader.chat
        request = self.request(task.instruction, task.data, Sampling())
        if self.name == AUDITED or isinstance(request.prompt, str):
            prompt, roles = model.encode(request.folded().prompt), list[int]()
        else:
            prompt, roles = segments.encode(model, request.prompt, request.data)
        answer = chat.encode(task.output) + ([chat.end] if ended else [])
        model.check_length(len(prompt + answer))
        roles = roles + [segments.OUTPUT] * len(answer) if self.name == SEGMENTS else []
        return Scored.after(prompt, answer, roles)
