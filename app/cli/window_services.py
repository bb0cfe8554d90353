"""The agent's code behind `app.ui.services`. Each part is imported only when the window first asks for it."""

from collections.abc import Mapping
from pathlib import Path

from agent.acp.client import connect
from agent.policy.secrets.shapes import holds_mask
from agent.protocol.changes import ChangeSet
from agent.protocol.documents import Document
from agent.protocol.review import DraftSummary, Review
from app.settings import Settings
from app.terminal.maskers import TextMasker
from app.ui.services import AgentServices, DocumentStore, ModelChoice, Models, PromptHistory, Reviews


def agent_services() -> AgentServices:
    return AgentServices(
        connect, holds_mask, _new_masker, _prompt_history, _documents, _reviews, _models, _commit, _open_drafts
    )


def _new_masker(root: Path) -> TextMasker:
    from agent.policy.secrets import masker

    return masker.Masker(root)


def _prompt_history() -> PromptHistory:
    from agent.policy.secrets import prompt_history

    return prompt_history


def _commit(root: Path, changes: ChangeSet) -> str:
    from agent.changes.undo.by_hand import commit_as_a_turn

    return commit_as_a_turn(root, changes)


def _open_drafts(root: Path) -> list[DraftSummary]:
    from agent.changes.drafts.store import open_drafts

    return open_drafts(root)


def _documents() -> DocumentStore:
    from agent.core.conversations import store as conversations
    from agent.features.documents import plans, store
    from agent.features.documents.artifacts import artifacts_in

    class StoredDocuments:
        names = staticmethod(store.document_names)
        load = staticmethod(store.load_document)
        save = staticmethod(store.save_document)
        delete = staticmethod(store.delete_document)

        def progress(self, document: Document) -> str:
            return plans.progress(plans.plan_of(document))

        def artifacts(self, root: Path, conversation: str) -> list[Path]:
            ids = sorted((one.id for one in conversations.search(root)), key=lambda one: one != conversation)
            return [path for one in ids for path in reversed(artifacts_in(conversations.folder_of(one)))]

    return StoredDocuments()


def _reviews() -> Reviews:
    from agent.changes.files import ProjectFiles
    from agent.features.review.changes import changes_to_review
    from agent.features.review.comments import changing_comments as changing
    from agent.features.review.comments import load_comments

    class GitReviews:
        comments = staticmethod(load_comments)
        changing_comments = staticmethod(changing)

        def changes(self, root: Path, base: str) -> Review:
            return changes_to_review(ProjectFiles(root), base)

    return GitReviews()


def _models() -> Models:
    from agent.model import credentials, names
    from agent.model import providers as table

    class ProviderModels:
        providers = table.PROVIDERS
        key_needed: type[Exception] = table.KeyNeeded
        known = staticmethod(table.known_models)
        served = staticmethod(table.served_models)
        ollama_address = staticmethod(table.ollama_address)
        server_address = staticmethod(table.server_address)
        save_choice = staticmethod(table.save_choice)

        def key_sources(self, environment: Mapping[str, str]) -> dict[str, str]:
            stored = credentials.providers_with_keys()
            variables = {name: table.key_variable(name) for name in self.providers}
            saved = {name: "key saved" for name in self.providers if name in stored}
            return saved | {name: f"${variable}" for name, variable in variables.items() if environment.get(variable)}

        def store_key(self, account: str, key: str | None) -> str:
            return credentials.store_key(account, key or credentials.NO_KEY)

        def stored_key(self, account: str) -> str | None:
            return credentials.stored_key(account)

        def locate(self, settings: Settings, name: str) -> ModelChoice:
            return ModelChoice(*names.locate(settings, name))

    return ProviderModels()
