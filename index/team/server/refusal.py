"""A request that the server will not carry out."""

from http import HTTPStatus

from common.errors import WtermError


class Refusal(WtermError):
    def __init__(self, status: HTTPStatus, reason: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(reason)
        self.status, self.headers = status, headers or {}
