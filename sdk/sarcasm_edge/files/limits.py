"""Size limits, past which an input is refused."""

from sarcasm_runtime.errors import InputError

MAX_CELL = 2_000_000
# Room for a million emoji written as JSON escapes, at twelve characters each.
MAX_ROW = 16_000_000
# These three are Excel's own.
MAX_COLUMNS = 16_384
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_CELL = 32_767
# Real worksheets shrink 5 to 50 times; deflate can reach about 1,000.
MAX_RATIO = 200
RATIO_APPLIES_FROM = 20_000_000
MAX_UNPACKED = 4_000_000_000


def oversized(place: str) -> InputError:
    return InputError(
        f"{place} is too long: the limit is {MAX_CELL:,} characters for a cell and "
        f"{MAX_ROW:,} for a row. Shorten or remove it."
    )


def too_wide(place: str) -> InputError:
    return InputError(
        f"{place} is over the limit of {MAX_COLUMNS:,} columns. Remove the ones you do not need."
    )
