"""Errors and warnings as single lines, which name options in place of Python's parameters."""

import os
import re
import sys
import unicodedata
import warnings
from typing import Any, NoReturn

import click

INTERRUPTED, CLOSED_PIPE = 130, 141  # as a shell reports these two signals

# The library's wording, as a pattern, and the command line's.
PHRASES = {
    r"header=True": "--header",
    r"header=False": "--no-header",
    r"rating=False": "--selections",
    r"user=False": "--no-ids",
    r"missing=\[\]": "--missing ''",
    r"exclude_seen=False": "--include-seen",
    r"when you make the Ratings": "when you fit",
    r"fold_in": "fold-in",
    r"random_state": "--seed",
    r"use twoway\.IterativeMixture": "use --model mixture",
    r"Fit twoway\.TwoWay to them, or pass .*": "Use --model two-way, or count every row as one"
    " with --selections.",
    r"; see convergence_ for the traces": "",
    r"(?:n_|(?=new_|held_))((?:user|item)_groups|burn_in|samples|chains|clusters|new_users|new_items"
    r"|held_out)\b(=?)": lambda found: f"--{found[1].replace('_', '-')}{' ' * len(found[2])}",
    r"(user|item|rating|layout|separator|encoding|sheet|members|missing|duplicates|codes|threshold"
    r"|positive)=(?=(['\"\w]|-\d)?)": lambda found: f"--{found[1]}{' ' * bool(found[2])}",
}


class Program(click.Group):
    """A group of commands that ends in one line, and never a traceback, when anything fails."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except KeyboardInterrupt:
            raise click.Abort from None  # before Click adds an empty line
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            _drop_output()
            sys.exit(CLOSED_PIPE)

    def main(self, *arguments: Any, **options: Any) -> NoReturn:
        options["standalone_mode"] = False
        try:
            sys.exit(super().main(*arguments, **options) or 0)
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
            sys.exit(0)
        except click.Abort:
            _fail("Interrupted.", INTERRUPTED)
        except click.UsageError as error:
            hint = f" See '{error.ctx.command_path} --help'." if error.ctx else ""
            _fail(f"Error: {error.format_message()}{hint}", error.exit_code)
        except Exception as error:
            if os.environ.get("TWOWAY_TRACEBACK"):
                raise
            _fail(f"Error: {_describe(error)}", 1)


def printable(text: Any) -> str:
    """The text with its control codes spelled out, so that a terminal shows and does not obey them.

    >>> print(printable("Zoë\\x1b[2J"))
    Zoë\\x1b[2J
    """
    if (text := str(text)).isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def note(text: Any) -> None:
    """Tell the person something, on standard error, where a pipe does not take it for a result."""
    click.echo("\n".join(map(printable, str(text).split("\n"))), err=True)


def in_options(message: str) -> str:
    """The message with each of the library's parameters replaced by its option.

    >>> in_options("Pass header=False, layout='wide' or a threshold=.")
    "Pass --no-header, --layout 'wide' or a --threshold."
    """
    for pattern, phrase in PHRASES.items():
        start = r"(?<![\w'\"/\\-])" if pattern[0] != ";" else ""  # not within an id or a path
        message = re.sub(rf"{start}{pattern}(?!\.\w)", phrase, message)  # type: ignore[call-overload]
    return message


def _is_control(char: str) -> bool:
    reorders = "\u202a" <= char <= "\u202e" or "\u2066" <= char <= "\u2069"
    return reorders or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        if error.filename:
            return f"{error.filename}: {error.strerror}."
        _drop_output()
        return f"{error.strerror}."
    if isinstance(error, MemoryError):
        return in_options(str(error)) or "There is not enough memory."
    if isinstance(error, ValueError | TypeError | OSError | ImportError):
        return in_options(str(error))
    return f"Unexpected {error!r}. Set TWOWAY_TRACEBACK=1 to see where it arose."


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    from tqdm import tqdm

    with tqdm.external_write_mode(sys.stderr):  # on a line of its own, and not after a bar
        _one_line(f"Warning: {in_options(str(message))}")


def _drop_output() -> None:
    """Give up on standard output, or Python would complain again when it flushes it at exit."""
    sys.stdout = None


def _one_line(text: str) -> None:
    note(re.sub(r"\s*\n\s*", " ", text.strip()))


def _fail(text: str, status: int) -> NoReturn:
    _one_line(text)
    sys.exit(status)
