"""The parts of a gtest name, as in `Prefix/Suite.Test/0` and `Suite/0.Test`."""


def suite_of(name: str) -> str:
    """Empty for a CTest name with no dot."""
    suite, dot, _ = name.partition(".")
    return suite if dot else ""


def is_disabled(name: str) -> bool:
    return "DISABLED_" in name and any(
        part.startswith("DISABLED_") or "/DISABLED_" in part for part in name.split(".", 1)
    )


def declared_names(name: str) -> list[str]:
    """The `Suite.Test` names under which the source may have declared this test, the likeliest first."""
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
