"""Code that opens the session which a check describes."""

from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.stats.partition.plan import Plan
from orttui.stats.session import SETTING_NAME, path_warnings, setting_value

LANGUAGES = ("python", "cpp")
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
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    return [*lines, f"session = ort.InferenceSession({str(plan.model.absolute())!r}, options, providers={providers})"]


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
        "options.AppendExecutionProvider_CUDA(OrtCUDAProviderOptions{});",
        f"Ort::Session session(env, ORT_TSTR({_cpp_string(str(plan.model.absolute()))}), options);",
    ]
    return ["#include <onnxruntime_cxx_api.h>", "", "int main() {", *(f"  {line}" for line in body), "}"]


def snippet(language: str, plan: Plan, limit_kb: int | None, stats: Path | None) -> str:
    config = dict(plan.setup.config)
    for warning in path_warnings(stats) if stats else ():
        raise OrttuiError(f"{stats}: {warning}")
    if plan.setup.budgeted:
        config[SETTING_NAME] = setting_value(limit_kb, stats)
    return "\n".join((_python if language == "python" else _cpp)(plan, config))
