"""Row blocks that live on the workers of a Dask cluster. Dask is imported only when it is used."""

from ._arrays import MAX_ORDER, by_rows, check_matrix, is_dask, like_rows, map_rows, without
from ._remote import Remote, Workspace, each, gather, total
from ._shards import Shards

__all__ = [
    "MAX_ORDER",
    "Remote",
    "Shards",
    "Workspace",
    "by_rows",
    "check_matrix",
    "each",
    "gather",
    "is_dask",
    "like_rows",
    "map_rows",
    "total",
    "without",
]
