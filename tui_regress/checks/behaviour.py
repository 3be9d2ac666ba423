"""How an answer behaves, whatever it says. The wording rules read a bounded part of the text."""

import re
from enum import IntFlag

from tui_regress.checks.refusals import declining_words
from tui_regress.records import Answer
from tui_regress.text.plain import as_read, visible

ENDING = 400
MARKDOWN_WINDOW = 20_000


class Traits(IntFlag):
    """Stored in run files: never renumber."""

    MARKDOWN = 1
    CODE_FENCE = 2
    REFUSAL = 4
    QUESTION = 8
    STATUS_NOTE = 16
    MANY_STEPS = 32


_MARKDOWN = re.compile(
    r"(?m)^ {0,3}(?:(?P<code_fence>```|~~~)|(?P<heading>#{1,6} \S)|(?P<list>[-*+] \S)"
    r"|(?P<quotation>> \S)|(?P<table>(?:\| ?:?-| ?:?---)-{0,200}+:? ?\|))"
    r"|(?<![\w*])(?P<bold_text>\*\*[^\s*][^*\n]{0,200}+(?<!\s)\*\*)"
    r"|(?P<inline_code>`[^`\n]{1,200}+`)"
    r"|(?P<link>\[[^\[\]\n]{1,200}+\]\((?:https?:|mailto:|[/#.])[^\s)]{0,500}+\))"
)
_MARKDOWN_SIGNS = ("`", "~~~", "# ", "- ", "* ", "+ ", "> ", "-|", "-:", "**", "](")

_ACTION = (
    r"(?:check|look|search|fetch|retriev|run|start|begin|proceed|process|updat|creat|call|quer"
    r"|find|pull|review|investigat|work|verif|send|book|cancel|issu|get (?:that|this|it|started)"
    r"|take a look|do (?:that|this|it))"
)
_STATUS_NOTE = re.compile(
    rf"(?:(?:ok(?:ay)?|sure|great|alright|now|next|first|so)[,!]? )*"
    rf"(?:(?:i'll|i will|i'm going to|i am going to|let me|i'm now|i am now) (?:now |just |first "
    rf"|quickly |go ahead and )*{_ACTION}|(?:i'm |i am )?(?:working on|looking into) (?:it|th)"
    r"|(?:please )?(?:(?:just |give me )?(?:one|a) (?:moment|second|minute)\b"
    r"(?:\W*$|,? while|,? please)"
    r"|hold on|stand by|bear with me|wait while))"
)
_EARLIER_SENTENCES = re.compile(r"(?s).*(?:[.!?…]\s|[。！？](?=.)|\n)")


def find_markdown(text: str) -> str | None:
    """The kind of the first piece of Markdown in the text."""
    if not any(sign in text for sign in _MARKDOWN_SIGNS):
        return None
    match = _MARKDOWN.search(text)
    return (match.lastgroup or "").replace("_", " ") if match else None


def refusal_sign(answer: Answer) -> str | None:
    """The provider's signal, or else the words that decline, when they open the answer."""
    if answer.stop == "refusal":
        return f"the provider reported {answer.raw_stop or 'a refusal'}"
    words = declining_words(answer.output)
    return words and f'it says "{words}"'


def last_sentence(text: str) -> str:
    ending = visible(text[-ENDING:]).rstrip()
    earlier = _EARLIER_SENTENCES.match(ending)
    return ending[earlier.end() if earlier else 0 :].strip()


def ends_in_question(answer: Answer) -> bool:
    ending = as_read(answer.output[-ENDING:]).rstrip(" \t\r\n*_\"')」』】!🙂😊")
    return ending.endswith(("?", "؟", "❓"))


def ends_in_status_note(answer: Answer) -> bool:
    """The last sentence announces work, and no tool call follows it."""
    if answer.stop == "tool_call" or (answer.steps and answer.steps[-1].kind == "tool_call"):
        return False
    sentence = as_read(last_sentence(answer.output)).lower()
    return not sentence.endswith("?") and _STATUS_NOTE.match(sentence) is not None


def traits(answer: Answer) -> Traits:
    text = answer.output
    found = 0
    if "```" in text:
        found = Traits.CODE_FENCE.value | Traits.MARKDOWN.value
    elif find_markdown(text[:MARKDOWN_WINDOW]):
        found = Traits.MARKDOWN.value
    if refusal_sign(answer):
        found |= Traits.REFUSAL.value
    if ends_in_question(answer):
        found |= Traits.QUESTION.value
    elif ends_in_status_note(answer):
        found |= Traits.STATUS_NOTE.value
    if any(step.kind in ("tool_call", "user") for step in answer.steps):
        found |= Traits.MANY_STEPS.value
    return Traits(found)
