"""Fetching checkpoints, through the real client, from a hub that runs on this machine."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save

from phonotope.data.frontend import Features
from phonotope_plugins.features.encoders.hub import progress_bar_class
from tests.helpers import SPEECH, cli, refusal
from tests.plugins.test_encoders import CLIP, MODELS, small

CONFIG = {"config.json": (MODELS / "wavlm/config.json").read_bytes()}
WEIGHTS = {"model.safetensors": (MODELS / "wavlm/model.safetensors").read_bytes()}
CONVERSION = "Adding `safetensors` variant of this model"
WHEN = "2024-01-01T00:00:00.000Z"


def shards():
    tensors = load_file(MODELS / "wavlm/model.safetensors")
    names = {name: f"part-{number % 2}.safetensors" for number, name in enumerate(tensors)}
    files = {
        file: save({name: tensors[name] for name in names if names[name] == file})
        for file in set(names.values())
    }
    return files | {"model.safetensors.index.json": json.dumps({"weight_map": names}).encode()}


REVISIONS = {
    "plain": {"main": CONFIG | WEIGHTS},
    "sharded": {"main": CONFIG | shards()},
    "pickled": {"main": CONFIG, "refs/pr/1": CONFIG, "refs/pr/2": CONFIG | WEIGHTS},
    "unconverted": {"main": CONFIG, "refs/pr/1": CONFIG | WEIGHTS},
    "bare": {"main": WEIGHTS},
}


def commit_of(revision):
    return hashlib.sha1(revision.encode()).hexdigest()


class Hub(BaseHTTPRequestHandler):
    """Pull request 1 is a stranger's, and 2 is the hub's own conversion."""

    def do_GET(self):
        self.server.requests.append(self.path)
        parts = [unquote(part) for part in urlsplit(self.path).path.split("/")[1:]]
        if parts[:2] == ["api", "models"]:
            return self.answer(200, json.dumps(self.api(*parts[3:])).encode())
        if parts[0] != "example":
            return self.answer(404)
        _, model, _, revision, file = parts
        if model == "busy":
            return self.answer(400)
        if model not in REVISIONS:
            return self.answer(401, error="GatedRepo" if model == "gated" else "RepoNotFound")
        revision = {commit_of(name): name for name in REVISIONS[model]}.get(revision, revision)
        if revision not in REVISIONS[model]:
            return self.answer(404, error="RevisionNotFound")
        if file not in REVISIONS[model][revision]:
            return self.answer(404, error="EntryNotFound", revision=revision)
        return self.answer(200, REVISIONS[model][revision][file], revision=revision)

    do_HEAD = do_GET

    def api(self, model, kind, revision=None):
        if kind == "commits":
            common = {"authors": [], "date": WHEN, "title": "", "message": ""}
            return [{"id": commit_of(name)} | common for name in (revision, "main")]
        common = {"title": CONVERSION, "createdAt": WHEN, "status": "open", "isPullRequest": True}
        common["repo"] = {"name": f"example/{model}", "type": "model"}
        requests = [
            {"num": number, "author": {"name": author}} | common
            for number, author in ((1, "stranger"), (2, "SFconvertbot"))
            if f"refs/pr/{number}" in REVISIONS[model]
        ]
        return {"discussions": requests, "count": len(requests), "start": 0}

    def answer(self, status, body=b"", error=None, revision="main"):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", commit_of(revision))
        if error:
            self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def requests(monkeypatch, tmp_path):
    """The paths that the hub has been asked for."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests = []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setenv("PHONOTOPE_HOME", str(tmp_path / "home"))
    yield server.requests
    server.shutdown()
    server.server_close()


def test_nothing_is_downloaded_without_consent(requests, tmp_path):
    command = ["train", "kmeans", SPEECH[0], "--features", "wav2vec2", "-o", tmp_path / "m.npz"]
    command += ["--feature-set", "model=example/plain", "--feature-set", "block=1"]
    assert "phonotope fetch wav2vec2 --feature-set model=example/plain" in refusal(*command)
    assert not requests
    cli(*command, "--yes")
    files = [path.rpartition("/")[2] for path in requests if path.startswith("/example")]
    assert (files[0], files[-1]) == ("config.json", "model.safetensors")


@pytest.mark.parametrize("model", ["sharded", "pickled"])
def test_shards_and_the_hub_s_conversion_give_the_same_encoder(requests, model):
    cli("fetch", "wav2vec2", "--feature-set", f"model=example/{model}")
    fetched = Features("wav2vec2", {"model": f"example/{model}", "block": 2}).complete()
    assert fetched.settings["digest"] == small("wavlm").complete().settings["digest"]
    np.testing.assert_array_equal(fetched.build().frames(CLIP), small("wavlm").build().frames(CLIP))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("mistyped", "has no model example/mistyped"),
        ("gated", "is gated"),
        ("plain@v9", "has no revision v9"),
        ("bare", "has no config.json"),
        ("unconverted", "the hub has not converted"),
        ("busy", "phonotope fetch wav2vec2 --feature-set model=example/busy --from FOLDER"),
    ],
)
def test_a_failed_download_names_its_true_cause(requests, model, cause):
    assert cause in refusal("fetch", "wav2vec2", "--feature-set", f"model=example/{model}")


def test_the_two_bars_of_a_xet_download_give_one_rising_fraction():
    fractions = []
    bar_class = progress_bar_class(lambda fraction, _: fractions.append(fraction), "Downloading")
    written, received = bar_class(total=1000), bar_class(total=1000)
    for bar, count in ((received, 300), (written, 100), (received, 300), (written, 900)):
        bar.update(count)
    assert fractions == [0.3, 0.3, 0.6, 1.0]
