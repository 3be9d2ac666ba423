"""Sort a provider's refusal into retry, give up on this request, or stop the run."""

import json
import math
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from tui_regress.keys import redact
from tui_regress.providers.base import Fault, ProviderError
from tui_regress.text.safe import one_line

MAX_QUOTED_CHARACTERS = 600

_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|usage_limit_exceeded|spend_limit"
    r"|billing_(error|hard_limit|not_active)"
)
_SPENT_WORDING = re.compile(r"(?i)API usage limits|credit balance is too low")
_FAULT_BY_LABEL: dict[str, Fault] = {
    "rate_limit": "rate_limit",
    "slow_down": "rate_limit",
    "throttling": "rate_limit",
    "authentication": "auth",
    "invalid_api_key": "auth",
    "permission": "auth",
    "not_found": "not_found",
    "invalid_": "rejected",
    "validation": "rejected",
    "context_": "rejected",
    "content_filter": "rejected",
    "_policy": "rejected",
    "image": "rejected",
    "data_residency": "rejected",
    "request_too_large": "rejected",
    "timeout": "timeout",
}
_FAULT_BY_STATUS: dict[int, Fault] = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "not_found",
    408: "timeout",
    409: "transient",
    429: "rate_limit",
    504: "timeout",
}
_OUTPUT_LIMIT_NAMES = ("max_completion_tokens", "max_output_tokens")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from whichever header gives a usable figure first."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(wait := float(headers.get(name, ""))) and wait >= 0:
                return wait / per_second
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0.0, moment.timestamp() - time.time())
    return None


def _details(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:  # Gemini wraps its error in a list.
        body = body[0]
    if isinstance(body, dict) and body.get("error"):
        body = body["error"]
    return body if isinstance(body, dict) else {"message": body}


def _quoted(details: dict[str, Any]) -> str:
    said = details.get("message") or details.get("detail") or details.get("Message")
    if said is None:
        said = details if any(details.values()) else ""
    text = said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
    # Redacted first: a key cut in half would no longer be recognised.
    return one_line(redact(text), MAX_QUOTED_CHARACTERS) or "no reason given"


def _fault(status: int | None, details: dict[str, Any], message: str) -> Fault:
    nested = details.get("details")
    code = nested.get("error_code") if isinstance(nested, dict) else None
    labels = f"{details.get('type')} {details.get('code')} {code}".lower()
    if _SPENT.search(labels) or (status != 429 and _SPENT_WORDING.search(message)):
        return "quota"
    if "exceed_context_size" in labels:  # Some llama.cpp versions send it as a 500.
        return "rejected"
    if status == 400 and re.search("API key not valid|pass a valid API key", message):  # Gemini
        return "auth"
    if status == 403 and "input was flagged" in message:  # OpenRouter's moderation of one case
        return "rejected"
    if "model_not_found" in labels:
        return "not_found"
    if status is None:
        return next((f for label, f in _FAULT_BY_LABEL.items() if label in labels), "transient")
    return _FAULT_BY_STATUS.get(status, "transient" if status >= 500 else "rejected")


def _named_parameter(details: dict[str, Any], message: str, sent: Collection[str]) -> str | None:
    names = {name: name for name in sent}
    if "max_tokens" in sent:
        names = dict.fromkeys(_OUTPUT_LIMIT_NAMES, "max_tokens") | names
    for text in (str(details.get("param") or ""), message):
        for word in re.findall(r"\w+", text):
            if word in names:
                return names[word]
    return None


def refusal(
    status: int | None,
    body: Any,
    headers: Mapping[str, str] | None = None,
    params: Collection[str] = (),
) -> ProviderError:
    """`status` is None for an error inside a 200, by when the model may have begun its work."""
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    details = _details(body)
    message = _quoted(details)
    code = details.get("code")
    meant = status or (code if isinstance(code, int) and 400 <= code < 600 else None)
    fault = _fault(meant, details, message)
    should_retry = (headers or {}).get("x-should-retry")
    if should_retry == "true" and fault in ("rejected", "not_found"):
        fault = "transient"
    elif should_retry == "false" and fault in ("transient", "timeout", "rate_limit"):
        fault = "rejected"
    return ProviderError(
        fault,
        f"HTTP {status}: {message}" if status else f"the reply ended in an error: {message}",
        status=status,
        retry_after=retry_after(headers or {}),
        parameter=_named_parameter(details, message, params) if fault == "rejected" else None,
        billed=status in (None, 504),
    )


def broken_reply(cause: str) -> ProviderError:
    return ProviderError("transient", one_line(redact(cause), MAX_QUOTED_CHARACTERS), billed=True)
