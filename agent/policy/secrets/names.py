"""Which names of variables, keys and options stand for a secret."""

import re

# Any secret name holds one of these, in lower case. A text with none need not be parsed.
HINT = re.compile("pass|pw|secret|token|key|cred|auth|salt|pepper|dsn|webhook|pat\\b")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"""\w*(passw(or)?d|passphrase|passcode|secret|token|credential|(api|access|secret|private|master|license)key)s?
      | (db|ssh|smtp|store|key)?(pass|pwd?) | keys? | creds | auth(orization)? | salt | pepper | dsn | pat | webhook""",
    re.VERBOSE,
)
# A name that ends so tells of a secret, and holds none.
_ABOUT = re.compile(
    r"""file(name)? | path | dir | ur[il] | endpoint | host | port | domain | sock | name | user(name)? | e?mail | id
      | type | mode | method | provider | backend | driver | helper | command | cmd | header | prefix | field | label
      | length | size | count | limit | rounds | ttl | timeout | expir\w+ | lifetime | at | in | seconds | minutes
      | enabled? | required | policy | alg(orithm)? | format | version | region | scopes? | issuer | audience | days
      | env | var | stdin | fd""",
    re.VERBOSE,
)
_NO_SECRET = re.compile(r"\b((pub(lic)?|primary|foreign|sort|partition|cache|config|short|hot) key|(max|min|use)\b)")


def is_secret_name(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    if not any(map(_SECRET.fullmatch, words)) or _NO_SECRET.search(" ".join(words)):
        return False
    return not _ABOUT.fullmatch(words[-1]) or words[-2:] in (["webhook", "url"], ["secret", "id"])


def is_vague(name: str) -> bool:
    """A `key` or an `auth` is as often something else, so its value has to look the part."""
    return name.lower().strip("-") in ("key", "keys", "auth", "pass", "tokens")
