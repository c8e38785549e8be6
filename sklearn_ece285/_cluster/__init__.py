"""Row blocks that live on the workers of a Dask cluster. Dask is imported only when it is used."""

from ._arrays import by_rows, is_dask, like_rows
from ._remote import Remote, Workspace, each, gather, total
from ._shards import Shards

__all__ = [
    "Remote",
    "Shards",
    "Workspace",
    "by_rows",
    "each",
    "gather",
    "is_dask",
    "like_rows",
    "total",
]
