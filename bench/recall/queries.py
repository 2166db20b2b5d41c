"""The model-labelled queries."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

FILE = Path(__file__).with_name("queries.tsv")


@dataclass(frozen=True)
class Query:
    kind: str
    text: str
    relevant: frozenset[str]


def read(corpus: Collection[str]) -> list[Query]:
    lines = FILE.read_text(encoding="utf-8").splitlines()
    rows = (it.split("\t") for it in lines if not it.startswith("#"))
    queries = [Query(kind, text, frozenset(paths.split())) for kind, text, paths in rows]
    # A document that an upgrade took away would otherwise pass for a failure of search.
    if missing := sorted({path for it in queries for path in it.relevant if path not in corpus}):
        raise SystemExit(f"{FILE.name} names documents that the corpus lacks: {', '.join(missing)}")
    return queries
