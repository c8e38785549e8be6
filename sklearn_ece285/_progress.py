"""The progress bar that ``verbose`` shows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(
    verbose: int, title: str, total: int | None = None, unit: str = "it"
) -> Iterator[Callable[..., None]]:
    """Yield ``advance(steps=1, **figures)``, which moves a bar on stderr if ``verbose``."""
    if not verbose:
        yield lambda steps=1, **figures: None
        return

    from tqdm.auto import tqdm

    with tqdm(desc=title, total=total, unit=unit) as bar:

        def advance(steps: int = 1, **figures: float) -> None:
            bar.set_postfix(figures, refresh=False)
            bar.update(steps)

        yield advance
