"""Runs in any Python that has onnxruntime, so it imports nothing of orttui.

Its one argument is a folder: it reads job.json there and writes result.json, also before any risky step.
"""

from __future__ import annotations

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
LEVELS = {
    "raw": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
INFO, ERROR = 1, 3
# Earlier releases fail to compile, or lose the optimisation of subgraphs.
COMPILER_SINCE = (1, 32)


NOT_INSTALLED = (
    f"onnxruntime is not installed for {sys.executable}. Install it there, as with `pipx inject orttui onnxruntime`, "
    "or name a Python that has it with --python or with `python` in config.toml"
)


class Worker:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
        self.result: dict[str, Any] = {}

    def report(self, **values: object) -> None:
        self.result.update(values)
        (self.folder / "result.json").write_text(json.dumps(self.result), encoding="utf-8")

    def main(self) -> None:
        try:
            sys.path[:0] = self.job["packages"]
            import onnxruntime

            self.ort = onnxruntime
            self.report(version=onnxruntime.__version__, available=onnxruntime.get_available_providers())
            getattr(self, self.job["task"])()
            self.report(done=True)
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and error.name == "onnxruntime":
                self.report(error=NOT_INSTALLED)
            else:
                self.report(error=str(error) or type(error).__name__)

    def options(self, level: str, severity: int = ERROR, save_as: str = "") -> Any:
        options = self.ort.SessionOptions()
        options.graph_optimization_level = getattr(self.ort.GraphOptimizationLevel, LEVELS[level])
        options.log_severity_level = severity
        for key, value in self.job["config"].items():
            options.add_session_config_entry(key, value)
        for name, size in self.job["free_dims"].items():
            options.add_free_dimension_override_by_name(name, size)
        if save_as:
            options.optimized_model_filepath = str(self.folder / f"{save_as}.onnx")
            options.add_session_config_entry(
                "session.optimized_model_external_initializers_file_name", f"{save_as}.data"
            )
        return options

    def open(self, options: Any, provider: str | tuple[str, dict[str, str]]) -> Any:
        session = self.ort.InferenceSession(self.job["model"], options, [provider], enable_fallback=False)
        self.report(provider=session.get_providers()[0])
        return session

    def open_on_cuda(self, options: Any) -> Any:
        self.load_cuda_libraries()
        if self.job["setting"]:
            options.add_session_config_entry("session.resource_cuda_partitioning_settings", self.job["setting"])
        return self.open(options, (CUDA, {"arena_extend_strategy": "kSameAsRequested"}))

    def load_cuda_libraries(self) -> None:
        """Finds CUDA and cuDNN where pip put them."""
        if CUDA in self.result["available"] and hasattr(self.ort, "preload_dlls"):
            with contextlib.suppress(Exception), contextlib.redirect_stdout(None):
                self.ort.preload_dlls()

    def compile(self, model: str, level: str, save_as: str) -> None:
        options = self.options(level)
        self.ort.ModelCompiler(
            options,
            model,
            external_initializers_file_path=f"{save_as}.data",
            graph_optimization_level=options.graph_optimization_level,
        ).compile_to_file(str(self.folder / f"{save_as}.onnx"))
        self.report(provider=CPU)

    def version(self) -> None:
        """Every task reports it."""

    def optimise(self) -> None:
        """Saves the graph that the partitioner is given. A session would add the CPU's casts to it."""
        level = self.job["level"]
        if tuple(int(part) for part in self.ort.__version__.split(".")[:2]) >= COMPILER_SINCE:
            with contextlib.suppress(Exception):
                self.compile(self.job["model"], level, "graph")
                return
        self.open(self.options(level, INFO, save_as="graph"), CPU)

    def infer_shapes(self) -> None:
        for number in range(self.job["count"]):
            with contextlib.suppress(Exception):
                self.compile(str(self.folder / f"{number}.onnx"), self.job["level"], f"{number}.inferred")

    def save_levels(self) -> None:
        for level in self.job["levels"]:
            self.open(self.options(level, save_as=level), CPU)

    def measure(self) -> None:
        options = self.options(self.job["level"], save_as="ran")
        options.add_session_config_entry("session.collect_node_memory_stats_to_file", str(self.folder / "stats.csv"))
        provider = CPU
        if self.job["cuda"] and CUDA in self.result["available"]:
            self.load_cuda_libraries()
            provider = CUDA
        else:
            # The collector leaves out the weights that a kernel has prepacked, which the CPU's do.
            options.add_session_config_entry("session.disable_prepacking", "1")
        self.run_feeds(self.open(options, provider))

    def run_feeds(self, session: Any) -> None:
        import numpy

        for number, names in enumerate(self.job["feeds"]):
            self.report(running=True)
            with numpy.load(self.folder / f"feed{number}.npz") as arrays:
                session.run(None, {name: arrays[f"arr_{index}"] for index, name in enumerate(names)})

    def measure_peak(self) -> None:
        """The profile gives the allocator's own figures after each node."""
        options = self.options(self.job["level"])
        options.enable_profiling, options.profile_file_prefix = True, str(self.folder / "profile")
        options.enable_mem_pattern = False
        if self.job["cuda"]:
            provider, session = CUDA, self.open_on_cuda(options)
        else:
            # Prepacked weights would come from the CPU's arena, which otherwise holds none.
            options.add_session_config_entry("session.disable_prepacking", "1")
            provider, session = CPU, self.open(options, CPU)
        # The arena can still grow in the second run.
        self.run_feeds(session)
        self.run_feeds(session)
        events = json.loads(Path(session.end_profiling()).read_bytes().decode(errors="replace"), strict=False)
        nodes = [event["args"] for event in events if event.get("args", {}).get("provider") == provider]
        if figures := [(node["mem_in_use_peak"], node["mem_arena_held"]) for node in nodes if "mem_arena_held" in node]:
            self.report(peak=max(int(held) for _, held in figures), used=max(int(used) for used, _ in figures))
        elif not nodes:
            self.report(peak=0, used=0)

    def verify(self) -> None:
        if CUDA not in self.result["available"]:
            return
        options = self.options(self.job["level"], INFO)
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        # The arena then logs each weight.
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        self.ort.set_default_logger_severity(INFO)
        session = self.open_on_cuda(options)
        if hasattr(session, "get_provider_graph_assignment_info"):
            parts = session.get_provider_graph_assignment_info()
            self.report(
                assigned=[[node.name, node.op_type, part.ep_name] for part in parts for node in part.get_nodes()]
            )


if __name__ == "__main__":
    # This folder's modules must not shadow any other.
    sys.path[:] = [entry for entry in sys.path if Path(entry) != Path(__file__).parent]
    Worker(Path(sys.argv[1])).main()
