"""Hides known token shapes from the model. Each mask stays on the line of its secret, so line numbers hold."""

import os
import re

MASK = "[masked secret]"

_TOKENS = (
    r"sk-(?:ant-|proj-|or-|svcacct-|admin-)[\w-]{20,}|sk-(?=[\w-]{0,30}?[A-Za-z\d]{16})[\w-]{20,}",
    r"gh[pousr]_[A-Za-z\d]{20,}|github_pat_\w{22,}|gl(?:pat|rt|dt|ptt)-[\w.-]{20,}|gsk_[A-Za-z\d]{30,}",
    r"A[KS]IA[A-Z\d]{16}\b|AIza[\w-]{30,}|AGE-SECRET-KEY-1[A-Z\d]{50,}|ATATT3[\w=-]{50,}|GOCSPX-[\w-]{20,}",
    r"xox[abeoprs]-[\w-]{10,}|xapp-\d-[\w-]{10,}|xai-[A-Za-z\d]{30,}|ya29\.[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z\d]{16,}|whsec_[A-Za-z\d+/=]{24,}|shp(?:at|ss|ca|pa)_[a-f\d]{32}|SG\.[\w-]{16,64}\.[\w-]{16,}",
    r"npm_[A-Za-z\d]{36,}|pypi-AgE[\w-]{30,}|hf_[A-Za-z\d]{30,}|r8_[A-Za-z\d]{30,}|pplx-[A-Za-z\d]{30,}|nvapi-[\w-]{30,}",
    r"do[opr]_v1_[a-f\d]{64}|dckr_pat_[\w-]{20,}|dapi[a-f\d]{32}|hv[sb]\.[\w-]{24,}|lin_api_\w{30,}|tskey-[\w-]{20,}",
    r"(?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
)
# The first letters come first, only so that most places are passed over quickly.
_TOKEN = re.compile(rf"(?=[sgAGxyrwSnphdlte])(?:(?<![A-Za-z\d])|(?<=\\[nt]))(?:{'|'.join(_TOKENS)})", re.ASCII)

# A secret that is known by what stands before it, with a word that the text must hold for the search to be worth it.
_AFTER_A_LEAD = {
    "://": r"(://[^\s:/@]{0,200}:)(?![$%{<*\[]|(?:pass(?:word)?|pwd|secret)@)[^\s/@'\"]{3,500}(?=@[\w\[])",
    "hooks.slack.com": r"(hooks\.slack\.com/services/)[\w/]{20,}",
    "authorization": r"""(authorization["']?\s?[:=]\s?["']?(?:bearer|basic|token) )"""
    r"(?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{16,}",
    "secret_access_key": r"""(secret_access_key["']?\s?[:=]\s?["']?)[A-Za-z\d/+]{40}""",
    "secretaccesskey": r"""(secretaccesskey["']?\s?[:=]\s?["']?)[A-Za-z\d/+]{40}""",
    "session_token": r"""(session_token["']?\s?[:=]\s?["']?)[A-Za-z\d/+=]{100,}""",
    "accountkey=": r"(accountkey=)[A-Za-z\d/+=]{40,}",
}
_LEADS = {word: re.compile(pattern, re.IGNORECASE | re.ASCII) for word, pattern in _AFTER_A_LEAD.items()}

_KEY_EDGE = re.compile(r"(-----(?:BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----)")
_BASE64 = r"(?:(?<![A-Za-z\d+/\\])|(?<=\\n))[A-Za-z\d+/]"
_KEY_LINE = re.compile(_BASE64 + r"{40,}={0,2}")
_KEY_LAST_LINE = re.compile(_BASE64 + r"""{4,}+={0,2}(?=(?:\\n|["',+ \r]){0,9}(?:\n[^\n]{0,200}|\\n)\Z)""")
_LONGEST_KEY = 20_000
_SECRET_VARIABLE = re.compile(r"(_KEY|_TOKEN|_SECRET|_PASSWORD)$")


def mask_secrets(text: str) -> str:
    if "PRIVATE KEY" in text:
        text = _mask_private_keys(text)
    text, lowered = _TOKEN.sub(MASK, text), text.lower()
    for word, pattern in _LEADS.items():
        if word in lowered:
            text = pattern.sub(rf"\1{MASK}", text)
    # The keys that we hold ourselves are known whatever their shape.
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name) and re.fullmatch(r"[\w+=.-][\w+/=.-]{15,}", value):
            text = text.replace(value, MASK)
    return text


def holds_mask(text: str) -> bool:
    return MASK in text


def _mask_private_keys(text: str) -> str:
    """Mask the base64 after a BEGIN line or before an END line. The lines may be numbered, quoted or cut off."""
    pieces = _KEY_EDGE.split(text)
    for at in range(0, len(pieces), 2):
        opened, closed = at > 0 and "BEGIN" in pieces[at - 1], at + 1 < len(pieces) and "END" in pieces[at + 1]
        if opened or closed:
            cut = _LONGEST_KEY if opened else max(0, len(pieces[at]) - _LONGEST_KEY)
            before, after = pieces[at][:cut], pieces[at][cut:]
            body = _KEY_LINE.sub(MASK, before if opened else after)
            body = _KEY_LAST_LINE.sub(MASK, body) if closed and MASK in body else body
            pieces[at] = body + after if opened else before + body
    return "".join(pieces)
