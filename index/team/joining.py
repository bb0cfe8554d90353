"""From the settings to a checkout's replica."""

import secrets
from hashlib import sha256

from common.atomic_write import save_private
from index.indexer.checkout import LocalIndex
from index.places import index_folder
from index.team.connection import Connection
from index.team.keys import TeamKeys
from index.team.replica import Replica
from index.team.settings import TeamSettings


def join(local: LocalIndex, settings: TeamSettings) -> Replica:
    keys = TeamKeys(settings.key)
    # Random, so that a token alone opens none of its owner's indexes. It goes when the local index does.
    path = index_folder(local.root) / "team-checkout-1"
    if not path.exists():
        save_private(path, secrets.token_bytes(32))
    name = sha256(path.read_bytes() + keys.space(local.embedder_id, local.fragment_format)).hexdigest()
    return Replica(local, keys, Connection(settings.url, settings.token), name)
