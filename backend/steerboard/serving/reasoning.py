"""Separating a model's reasoning from its answer, in the markups that models and chat tools write."""

import re

_TAG = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|scratchpad|inner_monologue|chain_of_thought)"
_REST = r"(?s:.*?)"
_FINAL = r"\n#+ Final (?:Response|Answer)\n"
OPENS = (
    rf"<\|?{_TAG}\|?>|\[(?:start )?{_TAG}\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>|"
    r"(?:<\|channel>|<unused94>)thought|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>|"
    r'<details type="reasoning"[^>]*>|\A<details>\s*<summary>\W*(?:thinking|thought|reasoning)|'
    r"\AHere (?:is my thought process|are my reasoning steps):|"
    # These open reasoning only where their own ending follows.
    rf"\Aanalysis(?={_REST}assistantfinal)|\AThinking\.\.\.(?={_REST}done thinking)|\A#+ Thinking(?={_REST}{_FINAL})|"
    rf"<(?P<name>analysis|reflection)>(?={_REST}</(?P=name)>\s*\S)"
)
CLOSES = (
    rf"<\|?/{_TAG}\|?>|\[(?:/|end ){_TAG}\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>|<unused95>|"
    r"(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|assistantfinal|\[BEGIN FINAL RESPONSE\]"
)
# These close reasoning that was opened, and are ordinary text anywhere else.
WEAKLY_CLOSES = rf"</(?:details|analysis|reflection)>|Here is my response:|\.\.\.done thinking\.|{_FINAL}"
# Reasoning that is set as a code block, or as a quotation.
BLOCK = re.compile(
    r"\A\s*(?:```think(?:ing)?\n(?P<code>(?s:.*?))(?:\n```|\Z)|\*Thinking\.\.\.\*(?P<quote>(?:\s*>.*)*))"
)
MARK = re.compile(rf"(?P<code>```{_REST}```|`[^`\n]*`)|(?P<opens>{OPENS})|(?P<closes>{CLOSES})", re.IGNORECASE)
CLOSING, WEAK_CLOSING = re.compile(CLOSES, re.IGNORECASE), re.compile(WEAKLY_CLOSES, re.IGNORECASE)
WRAPPER = re.compile(
    r"</?(?:answer|output)>|<\|(?:(?:begin|end)_of_solution|(?:start|end)_response|return|end)\|>|"
    r"\s*\[END FINAL RESPONSE\]",
    re.IGNORECASE,
)


def split_reasoning(content: str) -> tuple[str, str]:
    """Return (reasoning, answer). If the reasoning is never closed, all the rest of the text is reasoning."""
    block = BLOCK.match(content)
    reasoning, answer = [block["code"] or block["quote"] or ""] if block else [], ""
    kept = place = block.end() if block else 0
    while mark := MARK.search(content, place):
        place = mark.end()
        if mark.lastgroup == "code" or _is_talked_about(content, mark):
            continue
        if mark.lastgroup == "closes":  # It had no opening mark, because the chat template opened it.
            reasoning, answer = [*reasoning, answer, content[kept : mark.start()]], ""
        else:
            closing = CLOSING.search(content, place) or WEAK_CLOSING.search(content, place)
            answer += content[kept : mark.start()]
            reasoning.append(content[place : closing.start() if closing else None])
            place = closing.end() if closing else len(content)
        kept = place
    if not kept:
        return "", content
    return "\n\n".join(filter(None, map(str.strip, reasoning))), WRAPPER.sub("", answer + content[kept:]).lstrip()


def _is_talked_about(content: str, mark: re.Match[str]) -> bool:
    """Whether a mark is only mentioned, as a word in a sentence, as in "Use <think> and </think>."."""
    before, after = content[max(0, mark.start() - 2) : mark.start()], content[mark.end() : mark.end() + 2]
    return bool(re.search(r"\w $|[\"'“(]$", before) and re.match(r"[.,;:)\"'”]| [a-z(]", after))
