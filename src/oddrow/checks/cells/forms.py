"""How a text is written, whatever it says: its length, its pattern of letters and digits, and its case."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.core.arrays import Ints
from oddrow.detectors.compiled import kernel

FORMS = ("length", "shape", "runs", "classes", "case")
"""The shape of "Ab-12" is Aa-99 and its runs are Aa-9. Each form is held as a number."""
LENGTH, SHAPE, RUNS, CLASSES, CASE, FINGERPRINT = range(6)
CLASS_BITS = [1 << bit for bit in range(11)]
UPPER, LOWER, DIGIT, SPACE, MARK, FOREIGN, PADDED, DOUBLE_SPACE, BROKEN, CONTROL, DUMMY = CLASS_BITS
"""BROKEN is what a wrong decoding leaves behind. A DUMMY is one of 0, 9 and X over and over: 000-00-0000."""
_SHORTEST_DUMMY = 5
"""In the training tables, 9999 is nearly always a serial number or a code that is meant."""
_MODULUS = 2**31 - 1
_FINGERPRINTS = 2**20
"""Few enough that a fingerprint in a model file gives no text away."""


def forms_of(text: pl.Series) -> Ints:
    """Each of FORMS, and then a fingerprint of the text itself. Shape (6, texts)."""
    data, offsets = _bytes(text)
    # What file formats change is undone: here the spelling of accents, and in the kernel 12.0 and line ends.
    if data.max(initial=0) >= 0x80:
        data, offsets = _bytes(text.str.normalize("NFC"))
    forms = np.empty((len(FORMS) + 1, len(text)), np.int64)
    _fill(data, offsets, forms)
    return forms


def _bytes(text: pl.Series) -> tuple[NDArray[np.uint8], Ints]:
    array = text.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, data = array.buffers()
    ends = (
        np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
        if len(array)
        else np.zeros(1, np.int64)
    )
    return np.frombuffer(data or b"", np.uint8).copy(), ends.copy()


@kernel
def _fill(data: NDArray[np.uint8], offsets: Ints, forms: Ints) -> None:
    for i in range(len(offsets) - 1):
        start, stop = offsets[i], offsets[i + 1]
        length = shape = runs = classes = case = fingerprint = last = first_sign = signs = 0
        if stop - start > 2 and data[stop - 2] == 46 and data[stop - 1] == 48:
            first = at = start + (data[start] == 45)
            while 48 <= data[at] <= 57:
                at += 1
            stop -= 2 * (first < at == stop - 2)
        for at in range(start, stop):
            byte = int(data[at])
            if byte == 13 and at + 1 < stop and data[at + 1] == 10:
                continue
            fingerprint = (fingerprint * 257 + byte) % _MODULUS
            if 0x80 <= byte < 0xC0:  # The rest of a character.
                continue
            sign, kind = byte, MARK
            if 65 <= byte <= 90:
                sign, kind = 65, UPPER
            elif 97 <= byte <= 122:
                sign, kind = 97, LOWER
            elif 48 <= byte <= 57:
                sign, kind = 57, DIGIT
            elif byte == 32:
                kind = SPACE | PADDED * (at == start or at == stop - 1) | DOUBLE_SPACE * (last == 32)
            elif byte >= 0xC0:
                second, after = data[at + 1], data[at + 2] if at + 2 < stop else 0
                # Ã or Â before a sign outside ASCII, as in Ã© but not SÃO; â€; and the replacement character.
                broken = (
                    (byte == 0xC3 and 0x82 <= second <= 0x83 and after >= 0xC2 and after != 0xC3)
                    or (byte == 0xC3 and second == 0x82 and after == 32)
                    or (byte == 0xC3 and second == 0xA2 and after == 0xE2 and data[at + 3] == 0x82)
                    or (byte == 0xEF and second == 0xBF and after == 0xBD)
                )
                hard_space = byte == 0xC2 and second == 0xA0 and (at == start or at == stop - 2)
                sign, kind = 97, FOREIGN | BROKEN * broken | PADDED * hard_space
            elif byte < 32 and byte != 10:
                kind = CONTROL
            if kind & (UPPER | LOWER | DIGIT | FOREIGN):
                first_sign = first_sign or byte
                signs = signs + 1 if byte == first_sign and signs >= 0 else -1
            if kind & (UPPER | LOWER):
                # The case of the first letter, and whether later ones are upper or lower case.
                case |= kind if case == 0 else 4 * kind
            length, classes, shape = length + 1, classes | kind, (shape * 131 + sign) % _MODULUS
            if sign != last or kind & (MARK | SPACE):
                runs = (runs * 131 + sign) % _MODULUS
            last = sign
        if signs >= _SHORTEST_DUMMY and (first_sign == 48 or first_sign == 57 or first_sign | 32 == 120):
            classes |= DUMMY
        forms[LENGTH, i], forms[SHAPE, i], forms[RUNS, i], forms[CLASSES, i] = length, shape, runs, classes
        forms[CASE, i], forms[FINGERPRINT, i] = case, fingerprint % _FINGERPRINTS
