"""Evaluates each line of standard input on a case, and prints the milliseconds: `timing.py CASE`."""

import sys
from time import perf_counter

from blackboard_client import Client, changes

client = Client()
names = {"client": client, "case": client.case(sys.argv[1]), "changes": changes}
for line in sys.stdin:
    code = compile(line, "feature", "eval")
    started = perf_counter()
    eval(code, names)
    print((perf_counter() - started) * 1000, flush=True)
