"""What including one of CMake's own modules does, as far as tests depend on it."""

import re

from orttui.catalog.source.cmake.machine import Machine
from orttui.catalog.source.cmake.store import CACHE
from orttui.catalog.source.cmake.value import of_text

_STANDARD = re.compile(
    r"(Check|CMake|CPack|CTest|Find|Use|Test|Write|Install|Get|Select|Generate)\w*|GoogleTest|FetchContent"
    r"|ExternalProject|ExternalData|GNUInstallDirs|ProcessorCount|FeatureSummary|BundleUtilities|Dart"
)


def is_standard(name: str) -> bool:
    return bool(_STANDARD.fullmatch(name))


def include(machine: Machine, name: str) -> None:
    if name == "CTest":
        if machine.variable("BUILD_TESTING").defined is False:
            machine.assign("BUILD_TESTING", of_text("ON", True), CACHE)
    elif name.startswith("Find") and not name.startswith("FindPackage"):
        machine.probed_prefixes += (f"{name[4:].lower()}_",)
