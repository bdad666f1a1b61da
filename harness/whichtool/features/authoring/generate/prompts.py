"""The prompts that ask the writer to phrase a question.

The instructions are the same for every request and come first, so that a prompt cache serves
them. Writers copy the tool's name, so it is only shown if the description says too little.
"""

from whichtool.features.authoring.generate.briefs import Brief
from whichtool.schemas.sampling import SampledValue
from whichtool.types.tool import Tool
from whichtool.util.text import shorten
from whichtool.util.words import name_words, words

SYSTEM = """\
You write one short message that a person types to an assistant. Write as that person, in \
everyday words. Copy every given detail exactly and invent no others. \
Answer with the message only."""
_ASK = "Write the person's message."
# These are sent as earlier turns. In the system message, they make a small model answer as the
# assistant.
EXAMPLES = (
    (
        "The person wants this done: Reserves a table at a restaurant.\n"
        f"Details:\n- restaurant: Casa Verde\n- guests: 4\n{_ASK}",
        "Could you get us a table for 4 at Casa Verde?",
    ),
    (
        "The person already got this done: Converts a recipe to metric units.\n"
        f"They only say thanks, and ask for nothing.\n{_ASK}",
        "Thanks, the recipe is much easier to follow now.",
    ),
    (
        "The person wants this done: Reports whether a library has a book on its shelves.\n"
        "Details:\n- branch: Eastgate\nThey forget to give the title. "
        f"Leave it out completely.\n{_ASK}",
        "Is that book available at Eastgate?",
    ),
)

_STYLES = (
    "",
    "Write it as a question.",
    "Write it as a short command.",
    "Start with why they need it.",
    "Write it casually.",
    "Write it politely.",
    "They are in a hurry.",
)
_NO_CALL_SITUATIONS = (
    "The person already got this done: {task}\nThey only say thanks, and ask for nothing.",
    "The person says hello and asks how the assistant is doing today.",
    "The person had thought of this: {task}\nThey say never mind, they do not want it any more.",
    "The person asks what a common English saying means.",
    "The person did this without any help: {task}\nThey say that it is done "
    "and that they need nothing.",
    "The person asks for a short joke about animals.",
)


def question_prompt(brief: Brief) -> str:
    return f"{_situation(brief)}\n{_ASK}"


def _situation(brief: Brief) -> str:
    if brief.kind == "no-call":
        rounds, index = divmod(brief.number, len(_NO_CALL_SITUATIONS))
        situation = _NO_CALL_SITUATIONS[index].replace("{task}", _task(brief.tool))
        return f"{situation}\n{_STYLES[4 + rounds % 3] if rounds else ''}".strip()
    lines = [f"The person wants this done: {_task(brief.tool)}"]
    if brief.given:
        lines += ["Details:", *map(detail_line, brief.given)]
    if brief.rival:
        lines.append(f"It must be clear that they do not want this instead: {_task(brief.rival)}")
    elif brief.withheld:
        lines.append(
            f"They forget to give the {value_label(brief.withheld)}. Leave it out completely."
        )
    else:
        lines.append(_STYLES[brief.number % len(_STYLES)])
    return "\n".join(lines).strip()


def value_label(value: SampledValue) -> str:
    steps = [step for step in value.path if isinstance(step, str)]
    return " ".join(name_words(" ".join(steps[-2:]))) or value.name


def detail_line(value: SampledValue) -> str:
    shown = {True: "yes", False: "no"}[value.value] if value.kind == "flag" else value.value
    if value.kind == "date-time":
        shown = f"{shown[:10]} at {shown[11:16]}"
    elif value.kind == "prose":
        shown = f'"{shown}"'
    return f"- {value_label(value)}: {shown}"


def _task(tool: Tool) -> str:
    description = shorten(" ".join(tool.description.split()), 240)
    return (
        description
        if len(words(description)) >= 4
        else f"{' '.join(name_words(tool.name))}. {description}".strip()
    )
