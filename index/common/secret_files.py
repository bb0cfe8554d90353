"""Which files hold credentials, judged by their path alone."""

import re
from pathlib import PurePath

_SECRET = re.compile(
    r"""(^|/)(
        \.env(\.(?!(example|sample|template|dist)$)[^/]+)? | [^/]+\.env | \.envrc
      | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | [^/]+\.(pem|key|p12|pfx|jks|keystore|kdbx)
      | \.netrc | \.npmrc | \.pypirc | \.pgpass | \.git-credentials | credentials(\.json|\.toml)?
      | \.(ssh|aws|gnupg|kube)(/.*)?
    )$""",
    re.VERBOSE | re.IGNORECASE,
)


def is_secret(path: str | PurePath) -> bool:
    return _SECRET.search(str(path)) is not None
