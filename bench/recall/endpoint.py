"""An embeddings endpoint on loopback, with as much of OpenAI's protocol as a node uses."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import onnxruntime  # type: ignore[import-untyped]
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

# sentence-transformers/all-MiniLM-L6-v2 in ONNX, which spares installing PyTorch.
MODEL = "Xenova/all-MiniLM-L6-v2"
# Where sentence-transformers cuts this model's input.
MOST_TOKENS = 256
PATH = "/v1/embeddings"


class Model:
    def __init__(self) -> None:
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()

    def embed(self, text: str) -> list[float]:
        """Takes one text at a time, so that no padding is computed or enters the mean."""
        ids = self.tokenizer.encode(text, padding=None, truncation=Truncation(MOST_TOKENS)).ids
        inputs = {
            "input_ids": [ids],
            "attention_mask": [[1] * len(ids)],
            "token_type_ids": [[0] * len(ids)],
        }
        mean = self.session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0)
        return [float(it) for it in mean / (mean @ mean) ** 0.5]


@contextmanager
def serve() -> Iterator[str]:
    """Serves on a free port, and gives the URL."""
    model = Model()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if (self.path, request["model"]) != (PATH, MODEL):
                return self.send_error(404)
            vectors = map(model.embed, request["input"])
            data = [{"index": index, "embedding": it} for index, it in enumerate(vectors)]
            body = json.dumps({"data": data}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """A line for each request would bury the table."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{PATH}"
        finally:
            server.shutdown()
