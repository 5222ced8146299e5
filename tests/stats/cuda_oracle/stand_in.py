"""Lets the real CUDA provider of onnxruntime-gpu partition graphs on a machine with no GPU."""

import importlib.util
import re
import shutil
import subprocess
from pathlib import Path

RUNTIME = Path(__file__).with_name("runtime.c")


def provider_library() -> Path | None:
    """None when this machine lacks the library, or the tools that build the stand-in."""
    package = Path(importlib.util.find_spec("onnxruntime").origin).parent
    library = package / "capi" / "libonnxruntime_providers_cuda.so"
    return library if library.exists() and all(map(shutil.which, ["gcc", "nm", "readelf"])) else None


def build(folder: Path) -> dict[str, str]:
    """Builds the libraries that the providers link, and returns the environment that selects them."""
    # Listing kernels loads every provider of the package, so TensorRT needs its stand-ins too.
    providers = sorted(provider_library().parent.glob("libonnxruntime_providers_[ct]*.so"))
    needed = re.findall(r"\[(lib(?:cu|nv)[\w.]+)\]", _output("readelf", "-d", *providers))
    undefined = _output("nm", "-D", "--undefined-only", *providers)
    symbols = set(re.findall(r"U (_*cu\w+|\w+_INTERNAL|get(?:Infer|Plugin|Builder|Nv)\w+)(?:@(\S+))?", undefined))
    folder.mkdir(parents=True, exist_ok=True)
    for name in set(needed):
        source = RUNTIME.read_text() if name.startswith("libcudart") else ""
        own = {symbol for symbol, home in symbols if home in (name, "") and f"{symbol}(" not in source}
        source += "".join(f"long {symbol}() {{ return 0; }}\n" for symbol in own)
        (folder / "stub.c").write_text(source)
        (folder / "stub.map").write_text(f"{name} {{ global: *; }};")
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{name}", f"-Wl,--version-script={folder / 'stub.map'}"]
        _output("gcc", *flags, "-o", folder / name, folder / "stub.c")
    return {"LD_LIBRARY_PATH": str(folder)}


def _output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout
