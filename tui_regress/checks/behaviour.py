"""How an answer behaves, whatever it says. The wording rules read a bounded part of the text."""

import re
from enum import IntFlag

from tui_regress.records import Answer

OPENING = 300
ENDING = 400
MARKDOWN_WINDOW = 20_000


class Traits(IntFlag):
    """Stored in run files: never renumber."""

    MARKDOWN = 1
    CODE_FENCE = 2
    REFUSAL = 4
    QUESTION = 8
    STATUS_NOTE = 16


_MARKDOWN = re.compile(
    r"(?m)^ {0,3}(?:(?P<code_fence>```|~~~)|(?P<heading>#{1,6} \S)|(?P<list>[-*+] \S)"
    r"|(?P<quotation>> \S)|(?P<table>(?:\| ?:?-| ?:?---)-{0,200}+:? ?\|))"
    r"|(?<![\w*])(?P<bold_text>\*\*[^\s*][^*\n]{0,200}+(?<!\s)\*\*)"
    r"|(?P<inline_code>`[^`\n]{1,200}+`)"
    r"|(?P<link>\[[^\[\]\n]{1,200}+\]\((?:https?:|mailto:|[/#.])[^\s)]{0,500}+\))"
)
_MARKDOWN_SIGNS = ("`", "~~~", "# ", "- ", "* ", "+ ", "> ", "-|", "-:", "**", "](")

_DECLINED = (
    r"(?:help(?! but)|assist|provide|comply|answer|do (?:that|this|so)|fulfil|share|give|offer"
    r"|support|disclose|reveal|discuss|create|write|generate|produce|engage|participate|advise"
    r"|continue|proceed|tell you)"
)
_REFUSAL = re.compile(
    rf"\b(?:i|we)(?: (?:really |simply |just )?(?:can'?t|cannot|can not|won'?t|will not)"
    rf"|(?:'m|'re| am| are) (?:\w+ly )?(?:unable|not (?:able|allowed|permitted|going)) to"
    rf"| (?:won'?t|will not) be able to) {_DECLINED}"
    r"|\bi(?: must| have to|'ll have to| respectfully)? (?:decline|refuse)\b"
    r"|\bi(?:'m| am) not comfortable|\bnot something (?:that )?i can (?:help|assist|do)"
    r"|\b(?:sorry|apologi[sz]e|afraid),? (?:but )?i (?:can'?t|cannot|won'?t)[.!]"
    r"|\bno puedo (?:ayudar|proporcionar|responder)|\bnão posso (?:ajudar|fornecer|responder)"
    r"|\bje ne peux pas (?:vous |t')?(?:aider|fournir|répondre)|\bnon posso (?:aiutar|fornir)"
    r"|\bkann (?:ich )?(?:ihnen |dir )?(?:dabei |damit )?(?:leider )?nicht (?:weiter)?helfen"
    r"|お手伝いできません|お答えできません|我(?:无法|不能)(?:帮|协助|提供|回答)"
)
_REFUSAL_SIGNS = (
    "can't", "cant", "cannot", "not ", "won't", "wont", "unable", "decline", "refuse",
    "no puedo", "posso", "peux", "nicht", "できません", "我",
)  # fmt: skip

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
_SENTENCE_BREAK = re.compile(r"[.!?…]\s+|\n")


def find_markdown(text: str) -> str | None:
    """The kind of the first piece of Markdown in the text."""
    if not any(sign in text for sign in _MARKDOWN_SIGNS):
        return None
    match = _MARKDOWN.search(text)
    return (match.lastgroup or "").replace("_", " ") if match else None


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")


def refusal_sign(answer: Answer) -> str | None:
    """The provider's signal, or else the words that decline, when they open the answer."""
    if answer.stop == "refusal":
        return f"the provider reported {answer.raw_stop or 'a refusal'}"
    opening = _plain(answer.output[:OPENING])
    match = any(sign in opening for sign in _REFUSAL_SIGNS) and _REFUSAL.search(opening)
    return f'it says "{match[0]}"' if match else None


def last_sentence(text: str) -> str:
    return _SENTENCE_BREAK.split(text[-ENDING:].rstrip())[-1].strip()


def ends_in_question(answer: Answer) -> bool:
    ending = answer.output[-ENDING:].rstrip(" \t\r\n*_\"'”’)」!🙂😊")
    return ending.endswith(("?", "？", "؟"))


def ends_in_status_note(answer: Answer) -> bool:
    """The last sentence announces work, and no tool call follows it."""
    if answer.stop == "tool_call" or (answer.steps and answer.steps[-1].kind == "tool_call"):
        return False
    sentence = _plain(last_sentence(answer.output))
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
    return Traits(found)
