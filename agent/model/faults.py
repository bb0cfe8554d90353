"""Sorts a provider's failures by what can be done about them."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from agent.policy.masking import mask_secrets
from index.common.errors import WtermError
from index.common.text import encodable

_OVERFLOW = re.compile(r"context.{0,12}(length|window|size)|(prompt|input) is too long|too many (input )?tokens", re.I)
_JSON_MESSAGE = re.compile(r'"(?:message|error)":\s*"((?:[^"\\]|\\.)+)"')
_WRAPPING = re.compile(r"(litellm\.)?\w+(Error|Exception)(:| -) | Original exception:.*|\n\s*Traceback.*", re.S)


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
    kind = type(error).__name__
    status = getattr(error, "status_code", None)
    said = found[1] if (found := _JSON_MESSAGE.search(str(error))) else _WRAPPING.sub("", str(error))
    detail = mask_secrets(encodable(said)).strip()[:600].rstrip(".") or kind
    if kind == "ContextWindowExceededError" or status == 413 or (status != 429 and _OVERFLOW.search(detail)):
        return Overflow(detail)
    if kind == "MidStreamFallbackError":
        return PassingFault(f"The response was cut off: {detail}")
    if status in (401, 403) or (re.search(r"(?i)api.?key|credentials", detail) and status != 429):
        return WtermError(f"The provider refused the key: {detail}")
    if kind == "APIConnectionError" or re.match(r"Connection error|Cannot connect", detail):
        return PassingFault(f"Cannot reach the provider: {detail}", attempts=4)
    if status == 429 and re.search(r"insufficient_quota|exceeded your current quota", detail):
        return WtermError(f"The account is out of credit: {detail}")
    if not isinstance(status, int) or status in (408, 409, 429) or status >= 500:
        name = "Rate limited" if status == 429 else "The provider failed"
        return PassingFault(f"{name}{f' ({status})' if status else ''}: {detail}", _retry_after(error))
    if re.search(r"(?i)image|vision|multimodal", detail):
        return ImagesRefused(detail)
    return WtermError(f"The provider refused the request ({status}): {detail}")


def _retry_after(error: Exception) -> float | None:
    found = getattr(error, "litellm_response_headers", None) or getattr(getattr(error, "response", None), "headers", {})
    headers = {name.lower(): value for name, value in found.items()}
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
