"""The parts of a gtest name, as in `Prefix/Suite.Test/0` and `Suite/0.Test`, and of `Class.test[id]` from pytest."""


def suite_of(name: str) -> str:
    """Empty for a CTest name with no dot."""
    suite, dot, _ = name.partition(".")
    return suite if dot else ""


def _without_pytest_id(name: str) -> str:
    """An id is any text. gtest has brackets only after a slash, in a parameter's name."""
    start, bracket, _ = name.partition("[")
    return start if bracket and name.endswith("]") and "." in start and "/" not in start else name


def is_generated_from(name: str, declared: str) -> bool:
    """Whether it may be an instance of a Python test: `test[id]` by pytest, or `test_0_id` by parameterized."""
    return name.startswith((f"{declared}[", f"{declared}_"))


def is_disabled(name: str) -> bool:
    return "DISABLED_" in name and any(
        part.startswith("DISABLED_") or "/DISABLED_" in part for part in _without_pytest_id(name).split(".", 1)
    )


def declared_names(name: str) -> list[str]:
    """The `Suite.Test` names under which the source may have declared this test, the likeliest first."""
    if (function := _without_pytest_id(name)) != name:
        return [function, name]
    if "/" not in name:
        return [name]
    suite, _, test = name.partition(".")
    parts = suite.split("/")
    if "/" in test:
        return [f"{parts[-1]}.{test.partition('/')[0]}", name]
    # A typed suite ends in its type's index or name.
    return [f"{parts[max(len(parts) - 2, 0)]}.{test}", name]


def fixture_of(name: str) -> str:
    """The suite without its instantiation: all that share it may share files too."""
    return declared_names(name)[0].partition(".")[0] if "/" in name else name.partition(".")[0]
