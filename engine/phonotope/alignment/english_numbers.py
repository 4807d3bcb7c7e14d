"""The ways in which English speakers read numbers aloud."""

import re

_SMALL = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen
""".split()  # noqa: SIM905
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = ((10**12, "trillion"), (10**9, "billion"), (10**6, "million"), (1000, "thousand"))
_IRREGULAR_ORDINALS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}
_CURRENCIES = {"$": ("dollar", "cents"), "£": ("pound", "pence"), "€": ("euro", "cents")}
_FRACTIONS = {
    "1/2": ["a half", "one half", "half"],
    "1/4": ["a quarter"],
    "3/4": ["three quarters"],
}
_NUMBER = re.compile(
    r"(?P<currency>[$£€])?(?P<whole>\d{1,3}(,\d{3})+|\d+)(\.(?P<decimals>\d+))?"
    r"(?P<suffix>st|nd|rd|th|'?s|%)?",
    re.ASCII,
)
_MAX_DIGITS = 15


def number_readings(text: str) -> list[str]:
    """The usual readings of a number, a year, a time or an amount. None if it is no number.

    >>> number_readings("1984")[0], number_readings("21st"), number_readings("$5")
    ('nineteen eighty four', ['twenty first'], ['five dollars'])
    """
    if text in _FRACTIONS:
        return _FRACTIONS[text]
    time = re.fullmatch(r"(\d{1,2}):(\d\d)", text, re.ASCII)
    if time:
        hour, minutes = _cardinal(int(time[1])), int(time[2])
        if minutes:
            return [f"{hour} {_last_two_digits(minutes)}"]
        return [f"{hour} o'clock", hour]
    match = _NUMBER.fullmatch(text)
    if match is None:
        return []
    digits = match["whole"].replace(",", "")
    decimals = match["decimals"]
    suffix = match["suffix"]
    if suffix in ("st", "nd", "rd", "th"):
        return [_ordinal(reading) for reading in _quantities(digits)]
    readings = _quantities(digits)
    if match["currency"]:
        unit, hundredths = _CURRENCIES[match["currency"]]
        unit += "" if digits == "1" else "s"
        if decimals is not None and len(decimals) == 2 and int(decimals):
            whole = readings[0]
            change = _cardinal(int(decimals))
            with_unit = f"{whole} {unit} and {change} {hundredths}"
            return [with_unit, f"{whole} {unit} {change}", f"{whole} {change}"]
        if decimals is not None and int(decimals):
            return [f"{readings[0]} point {_digits(decimals)} {unit}"]
        return [f"{reading} {unit}" for reading in readings]
    if decimals is not None:
        readings = [f"{reading} point {_digits(decimals)}" for reading in readings]
    elif "," not in text and suffix != "%":
        readings = _codes(digits, readings)
    if suffix == "%":
        return [f"{reading} percent" for reading in readings]
    if suffix:
        return [re.sub(r"y$", "ie", reading) + "s" for reading in readings[:2]]
    return readings


def _quantities(digits: str) -> list[str]:
    if len(digits) > _MAX_DIGITS:
        return [_digits(digits)]
    plain = _cardinal(int(digits))
    with_and = _cardinal(int(digits), "and ")
    with_article = re.sub(r"^one (?=hundred|thousand|million)", "a ", with_and)
    return list(dict.fromkeys([plain, with_and, with_article]))


def _codes(digits: str, quantities: list[str]) -> list[str]:
    """Add the readings of years, room numbers and telephone numbers."""
    one_by_one = [_digits(digits), _digits(digits).replace("zero", "oh")]
    if digits.startswith("0"):
        readings = one_by_one
    elif len(digits) in (3, 4) and not digits.endswith("000"):
        last = "hundred"
        if int(digits[-2:]):
            last = _last_two_digits(int(digits[-2:]))
        readings = [f"{_cardinal(int(digits[:-2]))} {last}", *quantities, *one_by_one]
    elif len(digits) > 2:
        readings = [*quantities, *one_by_one]
    else:
        readings = quantities
    return list(dict.fromkeys(readings))


def _cardinal(number: int, conjunction: str = "") -> str:
    if number < 20:
        return _SMALL[number]
    if number < 100:
        tens, units = divmod(number, 10)
        if units:
            return f"{_TENS[tens - 2]} {_SMALL[units]}"
        return _TENS[tens - 2]
    size, name = next(scale for scale in (*_SCALES, (100, "hundred")) if number >= scale[0])
    count, rest = divmod(number, size)
    reading = f"{_cardinal(count, conjunction)} {name}"
    if rest:
        reading += f" {conjunction if rest < 100 else ''}{_cardinal(rest, conjunction)}"
    return reading


def _ordinal(cardinal: str) -> str:
    *words, last = cardinal.split()
    return " ".join([*words, _IRREGULAR_ORDINALS.get(last) or re.sub(r"y$", "ie", last) + "th"])


def _digits(digits: str) -> str:
    return " ".join(_SMALL[int(digit)] for digit in digits)


def _last_two_digits(number: int) -> str:
    if number < 10:
        return f"oh {_SMALL[number]}"
    return _cardinal(number)
