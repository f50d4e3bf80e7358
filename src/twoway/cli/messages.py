"""Errors and warnings as single lines, which name options in place of Python's parameters."""

import csv
import io
import os
import re
import shlex
import sys
import unicodedata
import warnings
from collections.abc import Mapping
from typing import Any, NoReturn

import click

from twoway.cli.options import MODELS, NEGATIONS

INTERRUPTED, CLOSED_PIPE = 130, 141  # as a shell reports these two signals

# What Python spells otherwise.
NAMES = {"fold_in": "fold-in", "exclude_seen=False": "--include-seen", "random_state": "--seed"}
NAMES |= {f"twoway.{kind}": f"--model {name}" for name, kind in MODELS.items()}
_PARAMETER = re.compile(r"(?<![\w'\"/\\.-])(twoway\.\w+|\w+=False|\w+=|\w+_\w+)(?![./]\w)")


class Program(click.Group):
    """A group of commands that ends in one line, and never a traceback, when anything fails."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = self._show_warning
                return super().invoke(ctx)
        except KeyboardInterrupt:
            raise click.Abort from None  # before Click adds an empty line
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            sys.stdout = None  # or Python would complain again when it flushes it at exit
            sys.exit(CLOSED_PIPE)

    def main(self, *arguments: Any, **options: Any) -> NoReturn:
        options["standalone_mode"] = False
        try:
            sys.exit(super().main(*arguments, **options) or 0)
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
            sys.exit(0)
        except click.Abort:
            text, status = "Interrupted.", INTERRUPTED
        except click.UsageError as error:
            hint = f" See '{error.ctx.command_path} --help'." if error.ctx else ""
            text, status = f"Error: {error.format_message()}{hint}", error.exit_code
        except Exception as error:
            if os.environ.get("TWOWAY_TRACEBACK"):
                raise
            text, status = f"Error: {self._describe(error)}", 1
        note(" ".join(text.split()) if "\n" in text else text)
        sys.exit(status)

    def in_options(self, message: str) -> str:
        """The message with each parameter that has an option of its own named as that option."""
        params = (param for command in self.commands.values() for param in command.params)
        flags = {param.name: param.opts[-1] for param in params if param.opts[-1][:2] == "--"}

        def replacement(found: re.Match) -> str:
            has_value = found[0][-1] == "=" and re.match(r"[\w'\"]", message[found.end() :])
            name = (flags | NAMES).get(found[0].removesuffix("="))
            return name + " " * bool(has_value) if name else found[0]

        return _PARAMETER.sub(replacement, message).replace("you make the Ratings", "you fit")

    def _describe(self, error: Exception) -> str:
        if isinstance(error, OSError) and error.strerror:
            if not error.filename:
                sys.stdout = None  # which is what failed
            return f"{error.filename or 'Output'}: {error.strerror}."
        if hasattr(error, "describe"):
            return self.in_options(error.describe(as_flags))
        if isinstance(error, ValueError | TypeError | OSError | ImportError | MemoryError):
            return self.in_options(str(error)) or "There is not enough memory."
        return f"Unexpected {error!r}. Set TWOWAY_TRACEBACK=1 to see where it arose."

    def _show_warning(self, message: Any, *_: Any, **__: Any) -> None:
        from tqdm import tqdm

        with tqdm.external_write_mode(sys.stderr):  # on a line of its own, and not after a bar
            note(f"Warning: {self.in_options(' '.join(str(message).split()))}")


def as_flags(options: Mapping[str, Any]) -> str:
    """A reader's options as they would be typed in a shell.

    >>> print(as_flags({"header": False, "ignore": ["age", "$HOME"], "missing": [], "user": ...}))
    --no-header --ignore 'age,$HOME' --missing '' --user
    """
    words = []
    for name, value in options.items():
        if name in ("columns", "ignore") and isinstance(value, list):
            csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
            value = line.getvalue()
        if name == "header" and not isinstance(value, bool) and value is not ...:
            name = "header-rows"
        if value is False:
            words.append("--" + NEGATIONS.get(name, f"no-{name}"))
        elif value is True or value is ...:
            words.append(f"--{name}")
        else:
            for each in (value or [""]) if isinstance(value, list) else [value]:
                words += [f"--{name}", str(each)]
    return shlex.join(words)


def printable(text: Any) -> str:
    """The text with its control codes spelled out, so that a terminal shows and does not obey them.

    >>> print(printable("Zoë\\x1b[2J"))
    Zoë\\x1b[2J
    """
    if (text := str(text)).isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def _is_control(char: str) -> bool:
    reorders = "\u202a" <= char <= "\u202e" or "\u2066" <= char <= "\u2069"
    return reorders or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")


def note(text: Any) -> None:
    """Tell the person something, on standard error, where a pipe does not take it for a result."""
    click.echo("\n".join(map(printable, str(text).split("\n"))), err=True)
