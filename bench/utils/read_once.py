"""Reads a Matrix Market file into CSR, and prints milliseconds, peak MiB and a checksum.

Usage: read_once.py FILE (scipy | LIBRARY)
"""

import ctypes
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path

# Returns a function that gives the checksum of the values, so that it is not timed.
Read = Callable[[str], Callable[[], int]]

DENSE, COMPRESSED, INDEX, F64, FROM_READER = 0x10000, 0x40000, 0, 1, 1
Words = ctypes.c_uint64 * 7


def memref(first: int, second: int) -> "ctypes.Array[ctypes.c_uint64]":
    """A descriptor of two indices, which follow it."""
    words = Words(0, 0, 0, 2, 1, first, second)
    words[0] = words[1] = ctypes.addressof(words) + 5 * 8
    return words


def with_library(path: str) -> Read:
    library = ctypes.CDLL(path)
    open_reader = library._mlir_ciface_createCheckedSparseTensorReader
    new_tensor = library._mlir_ciface_newSparseTensor
    open_reader.restype = new_tensor.restype = ctypes.c_void_p

    def read(file: str) -> Callable[[], int]:
        reader = ctypes.c_void_p(open_reader(file.encode(), memref(0, 0), F64))
        sizes, values, identity = Words(), Words(), memref(0, 1)
        library._mlir_ciface_getSparseTensorReaderDimSizes(sizes, reader)
        layout = (sizes, sizes, memref(DENSE, COMPRESSED), identity, identity)
        tensor = new_tensor(*layout, INDEX, INDEX, F64, FROM_READER, reader)
        library.delSparseTensorReader(reader)
        library._mlir_ciface_sparseValuesF64(values, ctypes.c_void_p(tensor))
        return lambda: zlib.crc32((ctypes.c_double * values[3]).from_address(values[1]))

    return read


def with_scipy() -> Read:
    import scipy.io  # type: ignore[import-not-found, import-untyped, unused-ignore]

    def read(file: str) -> Callable[[], int]:
        matrix = scipy.io.mmread(file).tocsr()
        return lambda: zlib.crc32(matrix.data)

    return read


def main(file: str, reader: str) -> None:
    read = with_scipy() if reader == "scipy" else with_library(reader)
    start = time.perf_counter()
    checksum = read(file)
    seconds = time.perf_counter() - start
    peak_kib = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    print(seconds * 1e3, peak_kib / 1024, checksum())


if __name__ == "__main__":
    main(*sys.argv[1:])
