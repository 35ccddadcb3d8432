"""Prints docs/man/sidecar.1, from the program's own help. Usage: manual.py PROGRAM"""

import re
import subprocess
import sys
from typing import Iterator

HEAD = r""".\" `make manual` writes this from the program's --help.
.TH SIDECAR 1 "" sidecar
.SH NAME
sidecar \- ship an application's optional CUDA backend as a verified download
.SH SYNOPSIS
.B sidecar
.I verb
.RI [ options ]
.SH DESCRIPTION"""

LINKS = r""".PP
When it is run through a link named
.B pack
or
.BR verify ,
it runs that verb.
.SH VERBS"""

TAIL = r""".SH EXIT STATUS
.TP
0
Success.
.TP
1
The package is wrong.
.TP
2
An error, such as bad usage or an unreadable file, prevented the check.
.TP
3
The package is intact, but cannot run on this machine.
.SH ENVIRONMENT
No variable turns a check off.
.TP
.B CC
The C compiler for a registry's source (default: cc).
.TP
.B TMPDIR
Where temporary folders are created (default: /tmp).
.TP
.B XDG_CACHE_HOME
The store is sidecar in this folder (default: /var/cache for root, and ~/.cache for others).
.TP
.B NO_COLOR
If it is set and not empty, the output has no colour.
.SH SEE ALSO
.BR sidecar (3),
.BR sidecar (5),
and the manual in
.IR share/doc/sidecar ,
which lists the cause and the fix of every error status."""


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return escaped.replace("`", r"\(ga").replace("~", r"\(ti")


def help_of(*verb: str) -> str:
    return subprocess.check_output([sys.argv[1], *verb, "--help"], text=True)


def lines() -> Iterator[str]:
    options: dict[tuple[str, str], list[str]] = {}
    verbs = re.findall(r"^  (\w+) ", help_of(), re.M)
    _, summary, terms, *_ = help_of().split("\n\n")
    yield f"{HEAD}\n{roff(summary)}\n.PP\n{roff(terms)}\n{LINKS}"
    for verb in verbs:
        usage, about, examples, listed, _ = help_of(verb).split("\n\n")
        yield f".SS {verb}"
        yield "\n.br\n".join(rf"\fB{roff(form[len('Usage: '):])}\fR" for form in usage.split("\n"))
        yield f".IP\n{roff(about)}\n.IP\n.EX"
        yield from (roff(line[2:]) for line in examples.splitlines())
        yield ".EE"
        listed = re.sub(r"\n {3,}", " ", listed)  # joins wrapped lines
        for name, meaning in re.findall(r"^  (-\S+(?: [A-Z]\S*)?) +(.+)", listed, re.M):
            options.setdefault((name, meaning), []).append(verb)
    yield ".SH OPTIONS\nAn option that takes no value is off by default."
    for (name, meaning), takers in sorted(options.items()):
        where = "every verb" if takers == verbs else ", ".join(takers)
        yield f".TP\n.B {roff(name)}\n{roff(meaning)}\n.br\nFor {where}."
    yield TAIL


if __name__ == "__main__":
    print(*lines(), sep="\n")
