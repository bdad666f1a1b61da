import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from whichtool.backends.local import provider, weights
from whichtool.backends.local.provider import LocalProvider
from whichtool.backends.local.weights import download, ensure_weights
from whichtool.util.errors import SetupError


def folders(tmp_path):
    return [path.name for path in (tmp_path / "cache/models").iterdir() if path.is_dir()]


def test_loading_the_plugin_imports_nothing_heavy():
    code = (
        "import sys; from whichtool.backends.local import plugin;"
        "plugin.fingerprint('smollm2-1.7b');"
        "print(*{'litellm', 'numpy', 'onnxruntime', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_an_unknown_model_gets_a_suggestion():
    with pytest.raises(SetupError, match=r'Did you mean "local/smollm2-1\.7b"'):
        LocalProvider().fingerprint("smollm2")


def test_smollm2_keeps_the_fingerprint_of_its_cached_replies():
    assert LocalProvider().fingerprint("smollm2-1.7b") == "smollm2-1.7b-31b70e2e-int8-v1.1"


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setattr(provider, "find_spec", lambda module: None)
    with pytest.raises(SetupError, match=r"pip install '\.\[local\]'"):
        LocalProvider().prepare("smollm2-1.7b")


@pytest.mark.parametrize("threads", ["0", "-1", "two"])
def test_a_bad_thread_count_is_found_before_converting(tiny, monkeypatch, tmp_path, threads):
    monkeypatch.setenv("WHICHTOOL_LOCAL_THREADS", threads)
    with pytest.raises(SetupError, match="WHICHTOOL_LOCAL_THREADS"):
        LocalProvider().prepare("tiny")
    assert not (tmp_path / "cache/models").exists()


def test_it_is_fetched_and_converted_once_however_many_ask(tiny, published, monkeypatch, capsys):
    fetched = []
    monkeypatch.setattr(weights, "download", lambda model: fetched.append(model) or published)
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(ensure_weights, [tiny] * 3))) == 1
    LocalProvider().prepare("tiny")
    assert fetched == [tiny]
    printed = capsys.readouterr()
    assert "layer 2 of 2" in printed.err
    assert printed.out == ""


def test_an_interrupted_conversion_leaves_nothing(tiny, monkeypatch, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(weights, "_show_progress", interrupt)
        with pytest.raises(KeyboardInterrupt):
            ensure_weights(tiny)
    assert folders(tmp_path) == []
    LocalProvider().prepare("tiny")
    assert folders(tmp_path) == [tiny.version]


def test_what_a_killed_conversion_left_is_replaced(tiny, tmp_path):
    partial = tmp_path / f"cache/models/{tiny.version}.partial"
    partial.mkdir(parents=True)
    (partial / "model.data").write_bytes(b"half")
    LocalProvider().prepare("tiny")
    assert folders(tmp_path) == [tiny.version]


def test_too_little_room_is_found_before_downloading(tiny, monkeypatch):
    monkeypatch.setattr(weights, "download", lambda model: pytest.fail("downloaded"))
    with pytest.raises(SetupError, match=r"free space.*WHICHTOOL_CACHE"):
        ensure_weights(replace(tiny, converted_gb=1e12))


def test_a_damaged_download_says_what_to_delete(tiny, published, monkeypatch, tmp_path):
    damaged = shutil.copytree(published, tmp_path / "hub/snapshots/0")
    (damaged / "model.safetensors").write_bytes(b"cut short")
    monkeypatch.setattr(weights, "download", lambda model: damaged)
    with pytest.raises(SetupError, match=r"damaged.*Delete .*hub and"):
        ensure_weights(tiny)
    assert folders(tmp_path) == []


def test_damaged_converted_weights_say_what_to_delete(tiny):
    (ensure_weights(tiny) / "model.onnx").write_bytes(b"cut short")
    with pytest.raises(SetupError, match=f"delete .*{tiny.version}"):
        LocalProvider().prepare("tiny")


def test_a_download_is_announced_and_pinned_and_its_failure_explained(tiny, monkeypatch, capsys):
    def offline(repository, file, revision):
        assert "Downloading example/tiny (0.001 GB" in capsys.readouterr().err
        raise ConnectionError(f"no route to {revision}")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(SetupError, match=f"no route to {tiny.revision}\nCheck the connection"):
        download(tiny)
