"""The progress bar of everything that runs many fits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(
    n_fits: int, verbose: int, title: str = "Cross-validating"
) -> Iterator[Callable[..., object]]:
    """Gives a function to call after each fit, or with their count. It moves a bar if `verbose`."""
    if not verbose:
        yield lambda count=1: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=n_fits, desc=title, unit="fit") as bar:
        yield bar.update
