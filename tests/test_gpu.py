"""The GPU path. Only the tests marked `gpu` need the hardware."""

import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from sarcasm_bench.cli import main as bench
from sarcasm_edge import Detector, DeviceError
from sarcasm_edge.cli import main
from sarcasm_edge.detector import open_bundle
from sarcasm_runtime.execution import devices, nvidia, sessions
from sarcasm_runtime.execution.devices import Device

HAS_GPU = (
    not nvidia.inspect(Device("cuda"))[1] and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
)
without_gpu = pytest.mark.skipif(HAS_GPU, reason="a GPU is present")


def with_gpu(test):
    return pytest.mark.gpu(pytest.mark.skipif(not HAS_GPU, reason="needs a GPU and onnxruntime-gpu")(test))


def assert_agrees_with_the_cpu(detector, texts):
    ours, theirs = (list(each.classify_many(texts)) for each in (detector, Detector(strategy="neural")))
    gaps = np.abs([a.score - b.score for a, b in zip(ours, theirs, strict=True)])
    assert gaps.mean() < 0.02
    assert gaps.max() < 0.2


def test_gpu_graphs_hold_standard_operators_only():
    paths = list(open_bundle(None).folder.glob("*.gpu.onnx"))
    assert {path.name.partition(".")[0] for path in paths} == {
        "encoder-0",
        "encoder-1",
        "small-0",
        "tagger-0",
    }
    for path in paths:
        graph = onnx.load(path, load_external_data=False).graph
        assert all(node.domain == "" and onnx.defs.has(node.op_type) for node in graph.node)
        assert not any("Quantize" in node.op_type or "Integer" in node.op_type for node in graph.node)


def test_padded_gpu_graphs_agree_with_int8_on_the_cpu_provider(monkeypatch, detector, texts):
    shapes = set()

    def on_cpu(path, device, inputs, longest, weights):
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        assert {item.name: item.shape[2:] for item in session.get_inputs()} == inputs
        real = session.run
        session.run = lambda names, feed: (shapes.add(feed["mask"].shape), real(names, feed))[1]
        return session

    monkeypatch.setattr(sessions, "gpu_session", on_cpu)
    assert_agrees_with_the_cpu(Detector(strategy="neural", device="cuda:1"), texts[:60])
    reply, turn = "That is just what I wanted.", "We have cancelled your order."
    for strategy in ("quick", "neural"):
        both = (Detector(strategy=strategy, device=name) for name in ("cuda", "cpu"))
        padded, int8 = (each.classify(reply, context=turn).score for each in both)
        assert padded == pytest.approx(int8, abs=0.05)
    assert {length for _, length in shapes} <= set(devices.BUCKETS)
    assert max(batch for batch, _ in shapes) > 4
    text = "Wow, such a great hotel, the shower was broken."
    routes = [Detector(strategy="structure", device=name).classify(text).signals for name in ("cuda", "cpu")]
    assert routes[0][0].details == routes[1][0].details


@without_gpu
@pytest.mark.parametrize("device", ["cuda", "cuda:1", "tensorrt"])
def test_a_provider_that_cannot_start_names_what_is_missing(device, capfd):
    with pytest.raises(DeviceError, match=r"did not start.*(onnxruntime-gpu|NVIDIA driver)"):
        Detector(device=device)
    assert capfd.readouterr().out == ""


@without_gpu
@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_a_silent_fallback_inside_onnxruntime_is_caught(device, monkeypatch, capfd, tmp_path, small_copy):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(nvidia, "inspect", lambda device: (["a GPU"], []))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: list(devices.PROVIDERS.values()))
    with pytest.raises(DeviceError, match="did not start"):
        Detector(bundle=small_copy, device=device)
    assert capfd.readouterr().out == ""


@without_gpu
def test_auto_falls_back_and_doctor_says_why(run, detector, texts):
    assert Detector(device="auto").classify(texts[0]) == detector.classify(texts[0])
    runtime = json.loads(run(main, "doctor", "--device", "auto", "--format", "json").stdout)["runtime"]
    assert runtime["provider"] == "CPUExecutionProvider"
    assert "cuda did not start" in runtime["fallback"]


def gpu_that_fails(monkeypatch, after):
    """Sessions that open, and fail once they have run that many times."""
    runs = itertools.count()

    def on_cpu(path, *_):
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        real = session.run

        def run(names, feed):
            if next(runs) >= after:
                raise RuntimeError("no kernel image is available")
            return real(names, feed)

        session.run = run
        return session

    monkeypatch.setattr(sessions, "gpu_session", on_cpu)


def test_a_gpu_that_opens_and_cannot_run_is_not_accepted(monkeypatch, run, small_copy):
    gpu_that_fails(monkeypatch, after=0)
    with pytest.raises(DeviceError, match="no kernel image"):
        Detector(bundle=small_copy, device="cuda")
    auto, cpu = (Detector(bundle=small_copy, strategy="neural", device=name) for name in ("auto", "cpu"))
    assert auto.classify("Oh great.") == cpu.classify("Oh great.")
    assert (
        "no kernel image" in run(main, "doctor", "--bundle", small_copy, "--device", "cuda", status=1).stderr
    )


def test_a_later_gpu_failure_is_a_device_error(monkeypatch, small_copy):
    gpu_that_fails(monkeypatch, after=1)
    accepted = Detector(bundle=small_copy, strategy="neural", device="cuda")
    with pytest.raises(DeviceError, match="cuda failed to run the encoder: no kernel image"):
        accepted.classify("Oh great.")


def test_opening_a_gpu_keeps_its_own_prints_and_passes_on_the_hosts(monkeypatch, capsys, small_copy):
    def preload():
        print("Failed to load libcudnn")
        with ThreadPoolExecutor(1) as host:
            host.submit(print, "the host's line", flush=True).result()
        raise OSError("stop")

    monkeypatch.setattr(nvidia, "inspect", lambda device: (["a GPU"], []))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: list(devices.PROVIDERS.values()))
    monkeypatch.setattr(onnxruntime, "preload_dlls", preload)
    with pytest.raises(DeviceError, match=r"stop\. Failed to load libcudnn$"):
        Detector(bundle=small_copy, device="cuda")
    assert capsys.readouterr().out == "the host's line\n"


def test_doctor_catches_both_wheels(tmp_path):
    for name in ("onnxruntime", "onnxruntime_gpu"):
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
        (tmp_path / f"{name}-1.0.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    command = [sys.executable, "-c", "from sarcasm_edge.cli import main; main()", "doctor"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "both installed" in done.stderr


def test_an_engine_is_cached_under_everything_that_it_depends_on(monkeypatch, tmp_path):
    monkeypatch.setenv("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME", str(tmp_path))
    inputs = {"tokens": [768], "mask": []}
    options = devices.tensorrt_options(inputs, 512, ["weights", "GPU"])
    assert options["trt_profile_max_shapes"] == "tokens:64x512x768,mask:64x512"
    assert options["trt_engine_cache_path"].startswith(str(tmp_path))
    others = [
        (inputs, 256, ["weights", "GPU"]),
        (inputs, 512, ["new", "GPU"]),
        (inputs, 512, ["weights", "other"]),
    ]
    assert (
        len(
            {devices.tensorrt_options(*other)["trt_engine_cache_path"] for other in others}
            | {options["trt_engine_cache_path"]}
        )
        == 4
    )
    chain = devices.providers(replace(Device.parse("tensorrt"), index=1), options)
    assert [(name[:4], given.get("device_id")) for name, given in chain] == [
        ("Tens", 1),
        ("CUDA", 1),
        ("CPUE", None),
    ]


def test_option_names_are_the_providers_own():
    found = list(Path(onnxruntime.__file__).parent.glob("capi/*providers_tensorrt*"))
    if not found:
        pytest.skip("needs the onnxruntime-gpu wheel")
    library = found[0].read_bytes()
    names = devices.providers(Device("tensorrt"), devices.tensorrt_options({"mask": []}, 512, []))[0][1]
    assert [name for name in names if f"{name}\0".encode() not in library] == []


@with_gpu
@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_parity_on_real_hardware(device, texts):
    assert_agrees_with_the_cpu(Detector(strategy="neural", device=device), texts)


@with_gpu
@pytest.mark.parametrize("device", ["cuda", "tensorrt"])
def test_the_benchmark_times_real_hardware(device, run):
    arguments = ["latency", "--strategy", "neural", "--device", device, "--rounds", "1", "--format", "json"]
    result = json.loads(run(bench, *arguments).stdout)["contenders"]["neural"]
    print(result)
    assert result["provider"] == devices.PROVIDERS[device]
