"""The variables that CMake sets by itself. The build is taken to be for this kind of machine."""

import platform
import re
from collections.abc import Mapping

from orttui.model.flags import is_on

BUILD_FOLDER = "/<build>"
_SYSTEM_FLAGS = {"WIN32": "Windows", "APPLE": "Darwin", "ANDROID": "Android", "IOS": "iOS"}
# Only configuring tells these. Any other unset variable is one that the user did not pass.
PROBED = re.compile(
    r"CMAKE_(\w+_(COMPILER|STANDARD_LIBRARIES|IMPLICIT|COMPILE_FEATURES|SIMULATE|BYTE_ORDER)\w*|COMPILER_IS_\w+"
    r"|(M[AI][JN]OR_|PATCH_|SYSTEM_|HOST_SYSTEM_)?VERSION|GENERATOR|COMMAND|CTEST_COMMAND|ROOT|MAKE_PROGRAM"
    r"|(HOST_)?SYSTEM|INSTALL_\w*(DIR|PREFIX)|(SHARED|STATIC)_\w+FIX|LIBRARY_ARCHITECTURE|USE_\w+_INIT)"
    r"|ENV\{.*"
)
_WINDOWS_COMPILERS = ("MSVC", "MSVC_VERSION", "MSVC_IDE", "MINGW", "CMAKE_CONFIGURATION_TYPES")


def system_of(flags: Mapping[str, str]) -> str:
    asked = next((system for flag, system in _SYSTEM_FLAGS.items() if is_on(flags.get(flag))), None)
    return flags.get("CMAKE_SYSTEM_NAME") or asked or platform.system()


def host_variables(flags: Mapping[str, str]) -> dict[str, str | None]:
    """None stands for a value that only configuring tells."""
    system, host = system_of(flags), platform.system()
    crossing = "CMAKE_SYSTEM_NAME" in flags or "CMAKE_TOOLCHAIN_FILE" in flags
    values: dict[str, str | None] = {
        "CMAKE_SYSTEM_NAME": system,
        "CMAKE_HOST_SYSTEM_NAME": host,
        "CMAKE_HOST_SYSTEM_PROCESSOR": platform.machine(),
        "CMAKE_SYSTEM_PROCESSOR": None if crossing else platform.machine(),
        "CMAKE_SIZEOF_VOID_P": "8" if "64" in platform.machine() and not crossing else None,
        "CMAKE_CROSSCOMPILING": "TRUE" if crossing else "FALSE",
        **{f"CMAKE_CXX_FLAGS_{config}": "-DNDEBUG" for config in ("RELEASE", "RELWITHDEBINFO", "MINSIZEREL")},
        "CMAKE_EXECUTABLE_SUFFIX": ".exe" if system == "Windows" else "",
    }
    for prefix, name in (("", system), ("CMAKE_HOST_", host)):
        values[prefix + ("WIN32" if name == "Windows" else "UNIX")] = "1"
        values |= {prefix + flag: "1" for flag, wanted in _SYSTEM_FLAGS.items() if wanted == name}
        if name in ("Linux", "iOS"):
            values[prefix + ("LINUX" if name == "Linux" else "APPLE")] = "1"
    if system == "Windows":
        values |= dict.fromkeys(_WINDOWS_COMPILERS)
        if flags.get("CMAKE_GENERATOR", "").startswith("Visual Studio"):
            values |= {"MSVC": "1", "MINGW": ""}
    if "CMAKE_TOOLCHAIN_FILE" in flags and "CMAKE_SYSTEM_NAME" not in flags:
        values |= dict.fromkeys(("CMAKE_SYSTEM_NAME", "UNIX", "LINUX", "CMAKE_CROSSCOMPILING", *_SYSTEM_FLAGS))
    return values
