"""Measures how well search finds documents by words alone, and blended with meaning."""

import argparse
import signal
import time
from pathlib import Path
from statistics import mean
from typing import Any

import cluster
import corpus
import endpoint
import queries
from cluster import Cluster
from queries import Query

CUTOFFS = (1, 5, 10)
MODES = {"words": True, "blend": False}
MOST_EMBEDDING_SECONDS = 1800

# The place of each query's first relevant hit, from 1. None if no hit is relevant.
Ranks = dict[Query, int | None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path, help="the folder that holds blackboard-node")
    parser.add_argument("--each", action="store_true", help="also list each query's ranks")
    arguments = parser.parse_args()
    # Unwinding is what stops the node.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    documents = corpus.documents()
    labelled = queries.read(documents)
    with endpoint.serve() as url, cluster.start(arguments.binaries, url, endpoint.MODEL) as board:
        load(board, documents)
        seconds = embed(board)
        ranks = {mode: {it: rank(board, it, MODES[mode]) for it in labelled} for mode in MODES}

    megabytes = sum(len(it.encode()) for it in documents.values()) / 1e6
    print(f"{len(documents)} documents of {megabytes:.1f} MB in all.", end=" ")
    print(f"Embedding them with {endpoint.MODEL} took {seconds:.0f} s.\n")
    print_summary(labelled, ranks)
    if arguments.each:
        print_each(labelled, ranks)


def load(board: Cluster, documents: dict[str, str]) -> None:
    for number, (path, content) in enumerate(documents.items()):
        changes = [{"put": {"path": path, "content": content, "expected_version": 0}}]
        board.call("write", {"case_id": "docs", "operation_id": str(number), "changes": changes})


def embed(board: Cluster) -> float:
    """Opts in only after the load, so that the seconds it returns are those of embedding alone."""
    started = time.monotonic()
    application = {"tenant": "default", "application": "default"}
    limits = {"search_by_meaning": True}
    board.call("set_limits", {"operation_id": "opt-in", **application, "limits": limits}, True)
    while shortfall := lack_of_meaning(search(board, "ready", words_only=False)):
        if time.monotonic() - started > MOST_EMBEDDING_SECONDS:
            raise SystemExit(f"the embedding did not finish: {shortfall}")
        time.sleep(1)
    return time.monotonic() - started


def search(board: Cluster, text: str, words_only: bool) -> Any:
    request = {"query": text, "limit": max(CUTOFFS), "words_only": words_only, "wait_ms": 30_000}
    return board.call("search", request)


def lack_of_meaning(answer: Any) -> str:
    return str(answer["note"] or ("meaning played no part" if answer["words_only"] else ""))


def rank(board: Cluster, query: Query, words_only: bool) -> int | None:
    answer = search(board, query.text, words_only)
    # A node falls back to words when the endpoint is slow, and that is no blend.
    if not words_only and (shortfall := lack_of_meaning(answer)):
        raise SystemExit(f"{query.text!r} was not blended: {shortfall}")
    paths = (it["item"]["title"] for it in answer["hits"])
    return next((place for place, it in enumerate(paths, 1) if it in query.relevant), None)


def print_summary(labelled: list[Query], ranks: dict[str, Ranks]) -> None:
    """Recall@k is the share of queries that have a relevant document in their first k hits."""
    print_head("Queries", "Search", *(f"Recall@{it}" for it in CUTOFFS), f"MRR@{max(CUTOFFS)}")
    kinds = {it.kind: [query for query in labelled if query.kind == it.kind] for it in labelled}
    for name, group in {"all": labelled, **kinds}.items():
        for mode in MODES:
            places = [ranks[mode][it] or float("inf") for it in group]
            recalls = [mean(it <= cutoff for it in places) for cutoff in CUTOFFS]
            figures = [*recalls, mean(1 / it for it in places)]
            print_row(f"{name} ({len(group)})", mode, *(f"{it:.2f}" for it in figures))


def print_each(labelled: list[Query], ranks: dict[str, Ranks]) -> None:
    print()
    print_head("Class", "Query", *MODES)
    for query in labelled:
        print_row(query.kind, query.text, *(str(ranks[it][query] or "-") for it in MODES))


def print_head(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
