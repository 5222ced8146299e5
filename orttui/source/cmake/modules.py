"""What including one of CMake's own modules does, as far as tests depend on it."""

import re

from orttui.condition.guard import judged
from orttui.condition.plain import arguments_of
from orttui.condition.value import of_text
from orttui.source.cmake.machine import Machine
from orttui.source.cmake.store import CACHE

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
        truth, command = machine.condition(arguments_of("BUILD_TESTING")).truth, machine.command
        guard = judged("BUILD_TESTING, which include(CTest) needs,", truth, command.file, command.line)
        machine.set_property(("TESTING",), [("on", guard)], append=True)
    elif name.startswith("Find") and not name.startswith("FindPackage"):
        machine.probed_prefixes += (f"{name[4:].lower()}_",)
