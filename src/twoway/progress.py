"""The progress bar that every estimator shows."""

from tqdm import tqdm

from twoway.checks import check_choice


def progress_bar(progress: bool | None, total: int | None, unit: str) -> tqdm:
    """With `progress=None`, a bar appears only on a terminal, and only once a fit takes a while."""
    check_choice("progress", progress, (None, True, False))
    if progress is None:
        return tqdm(total=total, unit=unit, disable=None, delay=1, leave=False)
    return tqdm(total=total, unit=unit, disable=not progress)
