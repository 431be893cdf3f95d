"""Shell words: their quotes, their braces, and the options and operands that they make."""

import re
from collections.abc import Collection, Sequence

# A possessive group is always atomic too, `(?>...)*+`: before 3.11.5, `(?:...)*+` keeps half a failed turn.
SINGLE_QUOTED = r"'[^']*+'?"
DOUBLE_QUOTED = r'"(?>[^"\\]++|\\.)*+"?'
C_QUOTED = r"\$'(?>[^'\\]++|\\.)*+'?"

_QUOTING = re.compile(rf"{C_QUOTED}|{SINGLE_QUOTED}|\$?{DOUBLE_QUOTED}|\\.", re.DOTALL)
_C_ESCAPE = r"\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|([0-7]{1,3})|(.))"
_MAX_ALTERNATIVES = 64


def unquote(word: str) -> str:
    if "'" in word or '"' in word or "\\" in word:
        return _QUOTING.sub(_unquote_part, word)
    return word


def _unquote_part(match: re.Match[str]) -> str:
    part = match[0]
    if part[0] == "\\":
        return part[1].strip("\n")
    if part[0] == "'":
        return part[1:].removesuffix("'")
    if part.startswith("$'"):
        return decode_escapes(part[2:].removesuffix("'"))
    text = part.removeprefix("$")[1:].removesuffix('"')
    return re.sub(r'\\(?:([$`"\\])|\n)', r"\1", text) if "\\" in text else text


def decode_escapes(text: str) -> str:
    """Reads backslashes as `$'...'` and `printf` do."""

    def decode(match: re.Match[str]) -> str:
        if digits := match[1] or match[2]:
            return chr(int(digits, 16))
        return chr(int(match[3], 8)) if match[3] else {"n": "\n", "t": "\t"}.get(match[4], match[4])

    return re.sub(_C_ESCAPE, decode, text)


def expand(word: str) -> list[str]:
    """The words that one written word stands for: `/etc/{a,b}` is two."""
    if "{" not in word or "," not in word or len(word) > 1000:
        return [unquote(word)]
    words = [word]
    for each in words:
        bare = _QUOTING.sub(lambda match: "_" * len(match[0]), each)
        if len(words) < _MAX_ALTERNATIVES and (braces := re.search(r"(?<!\$)\{[^{},]*,[^{}]*\}", bare)):
            start, end = braces.span()
            words[words.index(each)] = ""
            words += [each[:start] + part + each[end:] for part in each[start + 1 : end - 1].split(",")]
    return [unquote(each) for each in words if each]


def is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].removesuffix("+").isidentifier()


class Arguments:
    """A command's arguments, read as getopt would. `valued` names the options that take a value.

    With `in_order`, options end at the first operand, as they do for a program that runs another.
    """

    __slots__ = ("after_option", "operands", "options")

    def __init__(self, words: Sequence[str], valued: Collection[str] = (), *, in_order: bool = False) -> None:
        self.options: dict[str, list[str]] = {}
        self.operands: list[str] = []
        self.after_option: set[int] = set()
        """The positions of operands that might be the value of an option that `valued` does not name."""
        rest = iter(words)
        for word in rest:
            if word == "--":
                self.options[word] = []
                self.operands += rest
            elif word[:1] != "-" or word == "-":
                self.operands.append(word)
                if in_order:
                    self.operands += rest
            elif word[1] == "-" or word in valued:
                name, equals, value = word.partition("=")
                values = self.options.setdefault(name, [])
                if equals or name in valued:
                    values.append(value if equals else next(rest, ""))
                else:
                    self.after_option.add(len(self.operands))
            else:
                self.options.setdefault(word, [])  # whole, for `-delete` and `-KILL`
                for end, letter in enumerate(word[1:_MAX_ALTERNATIVES], 2):
                    values = self.options.setdefault("-" + letter, [])
                    if "-" + letter in valued:
                        values.append(word[end:] or next(rest, ""))
                        break
                else:
                    self.after_option.add(len(self.operands))

    def has(self, names: str) -> bool:
        """Whether any of these options, parted by spaces, was given."""
        return not self.options.keys().isdisjoint(names.split())

    def values(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.options.get(name, ())]
