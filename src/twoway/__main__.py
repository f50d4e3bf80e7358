"""`python -m twoway`, which is the same as `twoway`."""

from twoway.cli import main

if __name__ == "__main__":
    main(prog_name="twoway")
