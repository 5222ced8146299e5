"""Code that opens the session which a check describes."""

from orttui.model.errors import OrttuiError
from orttui.stats.check.check import Check
from orttui.stats.check.thresholds import Limits
from orttui.stats.partition.plan import Plan
from orttui.stats.session import SETTING_NAME, path_warnings, setting_value

LANGUAGES = ("python", "cpp")
_WHY = "Without the next two choices the arena can take three times as much GPU memory."
_CPP_ESCAPES = {code: f"\\{code:03o}" for code in range(32)} | {ord("\\"): "\\\\", ord('"'): '\\"'}


def _cpp_string(text: str) -> str:
    return f'"{text.translate(_CPP_ESCAPES)}"'


def _python(plan: Plan, config: dict[str, str]) -> list[str]:
    lines = ["import onnxruntime as ort", "", "options = ort.SessionOptions()"]
    if plan.level == "raw":
        lines.append("options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL")
    for name, size in plan.setup.free_dims.items():
        lines.append(f"options.add_free_dimension_override_by_name({name!r}, {size})")
    lines += [f"options.add_session_config_entry({key!r}, {value!r})" for key, value in config.items()]
    return [
        *lines,
        f"# {_WHY}",
        "options.enable_mem_pattern = False",
        "cuda = {'arena_extend_strategy': 'kSameAsRequested'}",
        "providers = [('CUDAExecutionProvider', cuda), 'CPUExecutionProvider']",
        f"session = ort.InferenceSession({str(plan.model.absolute())!r}, options, providers=providers)",
    ]


def _cpp(plan: Plan, config: dict[str, str]) -> list[str]:
    body = ["Ort::Env env;", "Ort::SessionOptions options;"]
    if plan.level == "raw":
        body.append("options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);")
    for name, size in plan.setup.free_dims.items():
        body.append(
            f"Ort::ThrowOnError(Ort::GetApi().AddFreeDimensionOverrideByName(options, {_cpp_string(name)}, {size}));"
        )
    body += [f"options.AddConfigEntry({_cpp_string(key)}, {_cpp_string(value)});" for key, value in config.items()]
    body += [
        f"// {_WHY}",
        "options.DisableMemPattern();",
        "OrtCUDAProviderOptions cuda;",
        "cuda.arena_extend_strategy = 1;  // kSameAsRequested",
        "options.AppendExecutionProvider_CUDA(cuda);",
        f"Ort::Session session(env, ORT_TSTR({_cpp_string(str(plan.model.absolute()))}), options);",
    ]
    return ["#include <onnxruntime_cxx_api.h>", "", "int main() {", *(f"  {line}" for line in body), "}"]


def snippet(language: str, check: Check, limits: Limits, *, is_saved: bool = True) -> str:
    """With the limit that keeps the most on the GPU, where that is known and no cut is asked for."""
    plan, fit, stats = check.plan, limits.fit(check), None if check.file.is_absent else check.file.path
    config = dict(plan.setup.config)
    if not is_saved and (fit.placement if fit else limits.place(check)).cuts:
        raise OrttuiError("The setting needs these stats in a file: write them first.")
    if is_saved and plan.setup.budgeted and not (fit and fit.limit_kb is None):
        for warning in path_warnings(stats) if stats else ():
            raise OrttuiError(f"{stats}: {warning}")
        config[SETTING_NAME] = setting_value(fit.limit_kb if fit else limits.own_kb, stats)
    return "\n".join((_python if language == "python" else _cpp)(plan, config))
