"""Find a data set's file: in the folder `TWOWAY_DATA`, in the cache, or by downloading it."""

import hashlib
import os
import zipfile
from pathlib import Path, PurePosixPath

import pooch

from twoway.storage.atomic import replacing

_WHIP = (
    "https://raw.githubusercontent.com/publicwhip/publicwhip/"
    "f899610df7ab7229db028bc04efa68e7b9334bc3/website/data/"
)
_PREFLIB = (
    "https://raw.githubusercontent.com/fleverest/PrefLib-Data/"
    "e70f12c3f1ee0dfa6f7974618522df0aa4ce9d91/datasets/00039%20-%20csconf/"
)

# The address of each file, or of a zip archive that holds it, and the file's own SHA-256.
SOURCES = {
    "votematrix-1997.dat": (
        _WHIP + "votematrix-1997.dat",
        "8046e2d236f2ce971657bd30b8520e264bf2b7d5d16bd79c62356d03980fa9c8",
    ),
    "votematrix-1997.txt": (
        _WHIP + "votematrix-1997.txt",
        "1ce82b1e7603ef7d96096af21089ae2a222c142b6f6e145b95a3c1f9b3bad98e",
    ),
    "votematrix-2001.dat": (
        _WHIP + "votematrix-2001.dat",
        "99dd130f9ad500c974ba8618f75071ae2281560aa769b18008352093c260ac6d",
    ),
    "votematrix-2001.txt": (
        _WHIP + "votematrix-2001.txt",
        "5c6c3df56995e853292721b8d7555528804449430d96dc30bee518f8ee13f7d6",
    ),
    "00039-00000002.cat": (
        _PREFLIB + "00039-00000002.cat",
        "a5f7c9c6c0173f8430a4b69c4f76fa2ab02d85a0917f806b18dd6cb86dc48e5a",
    ),
    "anonymous-msweb.data": (
        "https://archive.ics.uci.edu/static/public/4/anonymous+microsoft+web+data.zip",
        "52a17f3071d7c4463c201adb8f4491beb3f855efae8f751afe933cad4c37f87a",
    ),
    "u.data": (
        "https://files.grouplens.org/datasets/movielens/ml-100k.zip",
        "06416e597f82b7342361e41163890c81036900f418ad91315590814211dca490",
    ),
}


def fetch(name: str, download: bool = True) -> Path:
    """The path of a file in `SOURCES`, whose checksum has been verified."""
    url, checksum = SOURCES[name]
    cache = Path(pooch.os_cache("twoway"))
    own = Path(os.environ.get("TWOWAY_DATA") or cache).expanduser()
    archive = PurePosixPath(url).name if url.endswith(".zip") else None
    if own != cache and (own / name).is_file():
        if pooch.file_hash(str(own / name)) != checksum:
            raise ValueError(
                f"{own / name} is not the published file: its checksum differs. Remove it, or "
                "read it with twoway.read_ratings."
            )
        return own / name
    if (cache / name).is_file() and pooch.file_hash(str(cache / name)) == checksum:
        return cache / name
    reason = "downloading is turned off"
    try:
        if archive and (own / archive).is_file():
            return _keep(own / archive, name, checksum, cache)
        if download:
            cache.mkdir(parents=True, exist_ok=True)
            with pooch.utils.temporary_file(cache) as draft:
                pooch.HTTPDownloader(timeout=30)(url, draft, None)
                return _keep(Path(draft), name, checksum, cache)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        cause = error if type(error) is ValueError else type(error).__name__
        reason = f"getting it failed ({cause})"
    raise FileNotFoundError(
        f"{name} is not in TWOWAY_DATA or in {cache}, and {reason}. Get it from {url}, "
        "put it in a folder, and set the environment variable TWOWAY_DATA to that folder."
    )


def _keep(source: Path, name: str, checksum: str, cache: Path) -> Path:
    """Put a checked file in the cache, with those of its archive that describe its ids."""
    if zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            paths = {PurePosixPath(path).name: path for path in archive.namelist()}
            wanted = [each for each in ("u.item", "u.user", name) if each in paths]
            contents = {each: archive.read(paths[each]) for each in wanted}
    else:
        contents = {name: source.read_bytes()}
    if hashlib.sha256(contents.get(name, b"")).hexdigest() != checksum:
        raise ValueError("its checksum differs from the published file's")
    cache.mkdir(parents=True, exist_ok=True)
    for each, data in contents.items():
        with replacing(cache / each) as file:
            file.write(data)
    return cache / name
