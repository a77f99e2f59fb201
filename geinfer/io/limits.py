"""Bounds on what a file may ask of the machine. docs/files.md states them."""

from geinfer.io.context import Context

MIB = 2**20
MAX_COLUMNS = 100_000
MAX_CELL_LENGTH = 16 * MIB
MAX_LINE_LENGTH = 64 * MIB
MAX_NESTING = 100
MAX_SHEET_ROWS = 1_048_576

# Small files may expand freely up to the floor; beyond it, only in proportion.
EXPANSION_FLOOR = 128 * MIB
MAX_EXPANSION = 200
SPARSE_FLOOR = 20_000_000
MAX_CELLS_PER_VALUE = 100
PACKED_FLOOR = 100_000_000
MAX_CELLS_PER_BYTE = 1_000


def check_columns(context: Context, count: int, where: str | None = None) -> None:
    if count > MAX_COLUMNS:
        raise context.error(
            f"the table passes the limit of {MAX_COLUMNS:,} columns. Keep only those you need.",
            where,
        )


def long_cell() -> str:
    return f"a cell passes the limit of {MAX_CELL_LENGTH:,} characters."


def check_expansion(context: Context, expanded: int, stored: int) -> None:
    if expanded > max(EXPANSION_FLOOR, MAX_EXPANSION * stored):
        raise context.error(
            f"it expands past the limit of {MAX_EXPANSION} times its size, or "
            f"{EXPANSION_FLOOR // MIB} MiB if that is more. If it is real data, save it as an "
            "uncompressed CSV file."
        )


def check_sparseness(context: Context, cells: int, values: int) -> None:
    """Refuse a table of gaps, which a small JSON file or workbook can make of any size."""
    if cells > max(SPARSE_FLOOR, MAX_CELLS_PER_VALUE * values):
        raise context.error(
            f"its {values:,} values are spread over {cells:,} cells, past the limit of "
            f"{MAX_CELLS_PER_VALUE} cells a value. Keep only the columns you need."
        )


def check_packing(context: Context, cells: int, stored: int) -> None:
    """Refuse more cells than real data packs into a columnar file. 8 bytes of text are a cell."""
    if cells > max(PACKED_FLOOR, MAX_CELLS_PER_BYTE * stored):
        raise context.error(
            f"it packs {cells:,} cells into {stored:,} bytes, past the limit of "
            f"{MAX_CELLS_PER_BYTE:,} cells a byte. If it is real data, save it as CSV."
        )
