"""Refusing a job before memory runs out."""

import psutil

# Asking the system takes longer than a job this small, which will fit anyway.
_ALWAYS_FITS = 2**26


def require_memory(n_bytes: int, job: str, advice: str) -> None:
    """Raise ``MemoryError`` if ``job`` needs more memory than is available."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := psutil.virtual_memory().available):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:.1f} GB, and {available / 1e9:.1f} GB of memory "
            f"is available. {advice}"
        )
