"""Sorts a provider's failures by what can be done about them."""

import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from common.errors import WtermError
from common.text import encodable

_OVERFLOW = re.compile(
    r"(?i)context.{0,12}(length|window|size|limit)|(prompt|input) is too long|input token count.*exceeds"
    r"|maximum prompt length|reduce the length of the messages"
    r"|request too large"  # for the account's tokens a minute, so no wait would help
)
_THINKING = re.compile(
    r"(?i)signature|thinking`? block|redacted_thinking|encrypted.content|reasoning_(content|details)|'rs_"
)
_STATED_DELAY = re.compile(r'(?:"retryDelay":\s*"|retry in |try again in )(\d+(?:\.\d+)?)s')
_JSON_STRING = r'":\s*("(?:[^"\\]|\\.)+")'
_WRAPPING = re.compile(
    r"(litellm\.)?\w+(Error|Exception)(:| -) | Original exception:.*| ssl:<[^>]*>|\n\s*Traceback.*", re.S
)


class TransientError(WtermError):
    """The same request may work after a wait."""

    def __init__(self, reason: str, retry_after: float | None = None, attempts: int = 8) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.attempts = attempts


class Stalled(TransientError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The model sent nothing for {seconds:g} s", attempts=3)


class KeyRefused(WtermError):
    pass


class Overflow(WtermError):
    """The request is larger than the model's context."""


class ImagesRefused(WtermError):
    pass


class ThinkingRefused(WtermError):
    """Earlier thinking is not taken back: its signature is bound to another prefix or key, or it has expired."""


def classify(error: Exception, mask: Callable[[str], str]) -> WtermError:
    kind, raw = type(error).__name__, str(error)
    status = getattr(error, "status_code", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    said = " ".join(_message_in(raw).replace("\\n", " ").split())
    detail = mask(encodable(said))[:600].rstrip(".") or kind
    wait = _retry_after(headers, raw)
    # Gemini words its limit per minute as OpenAI words an empty account, but says when to come back.
    for_good = wait is None or re.search(r"limit: 0\b", raw)
    if status == 402 or (for_good and re.search("insufficient_quota|exceeded your current quota", raw)):
        return WtermError(f"The account is out of credit: {detail}")
    if status == 429 and not detail.startswith("Request too large"):
        return TransientError(f"Rate limited (429): {detail}", wait)
    if kind == "ContextWindowExceededError" or status == 413 or _OVERFLOW.search(detail):
        return Overflow(detail)
    if status in (401, 403) or re.search("API key not valid" if headers else r"(?i)api.?key|credentials", detail):
        return KeyRefused(f"The key is missing or refused: {detail}")
    if "error parsing tool call" in detail:  # Ollama's word for a mistake of the model's
        return TransientError("The model wrote a malformed call", attempts=3)
    if re.match("Connection error|Cannot connect", detail):
        return TransientError(f"Cannot reach the provider: {detail}", attempts=4)
    if kind == "MidStreamFallbackError" and wait is None:
        return TransientError(f"The response was cut off: {detail}")
    if not isinstance(status, int) or kind == "APIConnectionError":  # litellm's word for whatever it does not know
        return TransientError(f"The request failed: {detail}", attempts=4)
    if status in (408, 409) or status >= 500:
        return TransientError(f"The provider failed ({status}): {detail}", wait)
    refusal = f"The provider refused the request ({status}): {detail}"
    if _THINKING.search(detail):
        return ThinkingRefused(refusal)
    return ImagesRefused(refusal) if re.search(r"(?i)image|\bvision|multimodal", detail) else WtermError(refusal)


def _message_in(text: str) -> str:
    """The provider's own words. OpenRouter holds them in `raw`, beside a message that says nothing."""
    for key in ("raw", "message|error"):
        if found := re.search(f'"(?:{key}){_JSON_STRING}', text):
            with suppress(ValueError):
                return _message_in(json.loads(found[1], strict=False))
            return found[1][1:-1]
    return _WRAPPING.sub("", text)


def _retry_after(sent: Mapping[str, str], body: str) -> float | None:
    headers = {name.lower(): value for name, value in sent.items()}
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return float(found[1]) if (found := _STATED_DELAY.search(body)) else None
