"""CMake's commands, as far as they bear on which tests exist."""

from collections.abc import Callable

from orttui.condition.value import Item
from orttui.source.cmake.commands import (
    files,
    lists,
    paths,
    probes,
    properties,
    strings,
    targets,
    tests,
    variables,
)
from orttui.source.cmake.state import CMakeState

HANDLERS: dict[str, Callable[[CMakeState, list[Item]], None]] = {
    **files.HANDLERS,
    **lists.HANDLERS,
    **paths.HANDLERS,
    **probes.HANDLERS,
    **properties.HANDLERS,
    **strings.HANDLERS,
    **targets.HANDLERS,
    **tests.HANDLERS,
    **variables.HANDLERS,
}
IGNORED = frozenset(
    """add_custom_command add_link_options cmake_pop_check_state cmake_print_variables
    cmake_push_check_state cmake_reset_check_state configure_package_config_file define_property
    enable_language export externalproject_add externalproject_add_step fetchcontent_declare
    generate_export_header include_regular_expression install link_directories link_libraries make_directory
    mark_as_advanced source_group target_compile_features target_link_directories target_link_options
    target_precompile_headers variable_watch write_basic_package_version_file""".split()  # noqa: SIM905
)
