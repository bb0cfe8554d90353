"""Sorts a provider's failures by what can be done about them."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from agent.policy.masking import mask_secrets
from index.common.errors import WtermError
from index.common.text import encodable

_OVERFLOW = re.compile(
    r"(?i)context.{0,12}(length|window|size|limit)|(prompt|input) is too long|input token count.*exceeds"
)
_GEMINI_DELAY = re.compile(r'(?:"retryDelay":\s*"|retry in )(\d+(?:\.\d+)?)s')
_JSON_MESSAGE = re.compile(r'"(?:message|error)":\s*"((?:[^"\\]|\\.)+)"')
_WRAPPING = re.compile(
    r"(litellm\.)?\w+(Error|Exception)(:| -) | Original exception:.*| ssl:<[^>]*>|\n\s*Traceback.*", re.S
)


class PassingFault(WtermError):
    """The same request may work after a wait."""

    def __init__(self, reason: str, retry_after: float | None = None, attempts: int = 8) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.attempts = attempts


class Stalled(PassingFault):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The model sent nothing for {seconds:g} s", attempts=3)


class Overflow(WtermError):
    """The request is larger than the model's context."""


class ImagesRefused(WtermError):
    pass


def classify(error: Exception) -> WtermError:
    kind, raw = type(error).__name__, str(error)
    status = getattr(error, "status_code", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    said = found[1] if (found := _JSON_MESSAGE.search(raw)) else _WRAPPING.sub("", raw)
    detail = mask_secrets(encodable(said)).strip()[:600].rstrip(".") or kind
    wait = _retry_after(headers, raw)
    if status == 429:
        # Gemini words its limit per minute as OpenAI words an empty account, but says when to come back.
        if wait is None and re.search("insufficient_quota|exceeded your current quota", raw):
            return WtermError(f"The account is out of credit: {detail}")
        return PassingFault(f"Rate limited (429): {detail}", wait)
    if kind == "ContextWindowExceededError" or status == 413 or _OVERFLOW.search(detail):
        return Overflow(detail)
    if status in (401, 403) or (not headers and re.search(r"(?i)api.?key|credentials", detail)):
        return WtermError(f"The key is missing or refused: {detail}")
    if re.match("Connection error|Cannot connect", detail):
        return PassingFault(f"Cannot reach the provider: {detail}", attempts=4)
    if kind == "MidStreamFallbackError" and wait is None:
        return PassingFault(f"The response was cut off: {detail}")
    if not isinstance(status, int) or kind == "APIConnectionError":  # litellm's word for whatever it does not know
        return PassingFault(f"The request failed: {detail}", attempts=4)
    if status in (408, 409) or status >= 500:
        return PassingFault(f"The provider failed ({status}): {detail}", wait)
    if re.search(r"(?i)image|vision|multimodal", detail):
        return ImagesRefused(detail)
    return WtermError(f"The provider refused the request ({status}): {detail}")


def _retry_after(sent: Mapping[str, str], body: str) -> float | None:
    headers = {name.lower(): value for name, value in sent.items()}
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return float(found[1]) if (found := _GEMINI_DELAY.search(body)) else None
