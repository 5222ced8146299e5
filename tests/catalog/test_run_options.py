"""Labels, test presets, variables and arguments."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.detect.presets import Presets
from orttui.model.errors import OrttuiError
from orttui.project.workspace import Workspace
from orttui.run.external import debugger_call, reproduce_line
from tests.support.registered import warnings_of


def write_presets(shop, *tests, **more):
    configure = {"name": "dev", "binaryDir": "${sourceDir}/build", "environment": {"BASE": "${presetName}", "OFF": "x"}}
    presets = [{"configurePreset": "dev"} | one for one in tests]
    shop.write(
        "CMakePresets.json", json.dumps({"version": 3, "configurePresets": [configure], "testPresets": presets} | more)
    )


def test_labels_select_as_ctest_does(shop):
    shop.gtest("t", "A.T", LABELS="gpu;slow")
    path = shop.program("u", "B.One", "B.Two")
    shop.add("B.One", path, "--gtest_filter=B.One", LABELS="gpu_fast", FIXTURES_REQUIRED="f")
    shop.add("B.Two", path, "--gtest_filter=B.Two")
    shop.add("prepare", "true", FIXTURES_SETUP="f")
    assert shop("list", "--json", "--label", "gpu").column("labels") == {
        "A.T": ["gpu", "slow"],
        "B.One": ["gpu_fast"],
        "prepare": [],
    }
    assert set(shop.run("--label", "fast$").tests) == {"B.One", "prepare"}
    assert set(shop.run("--label", "gpu", "--label", "^slow").tests) == {"A.T"}
    missing = shop.run("--label", "gpus")
    assert missing.status == 2 and "gpu_fast" in missing.err
    assert "not valid" in shop.run("--label", "(").err
    shop.write(".orttui/config.toml", 'labels = ["slow"]')
    assert set(shop.run().tests) == {"A.T"}


def test_a_preset_gives_the_environment_that_ctest_gives(shop):
    shop.add(
        "show",
        "sh",
        "-c",
        'echo "$BASE|$OFF|$WHO|$OWN" >> seen',
        ENVIRONMENT="OWN=test",
        ENVIRONMENT_MODIFICATION="WHO=string_append:!",
    )
    write_presets(
        shop,
        {"name": "first", "hidden": True, "environment": {"WHO": "$env{BASE} in ${sourceDirName}", "OWN": "preset"}},
        {"name": "second", "hidden": True, "environment": {"WHO": "loses", "OFF": None}},
        {"name": "ci", "inherits": ["first", "second"]},
    )
    subprocess.run(["ctest", "--preset", "ci"], cwd=shop.root, check=True, capture_output=True)
    assert not warnings_of(shop.run("--preset", "ci"), "preset")
    assert shop.lines("seen") == ["ci||ci in shop!|test"] * 2
    assert "(ci)" in warnings_of(shop.run(), "preset")


@pytest.mark.parametrize(
    "rule",
    [
        {"include": {"name": "^b"}},
        {"include": {"label": "gpu"}, "exclude": {"name": "2"}},
        {"exclude": {"label": "gpu"}},
        {"include": {"name": "^b"}, "exclude": {"fixtures": {"setup": "f"}}},
        {"include": {"index": {"start": 2, "end": 4, "stride": 2}}},
    ],
)
def test_a_preset_selects_what_ctest_selects(shop, rule):
    shop.add("a1", "true", FIXTURES_SETUP="f")
    shop.add("a2", "true", LABELS="gpu")
    shop.add("b1", "true", LABELS="gpu", FIXTURES_REQUIRED="f")
    shop.add("b2", "true")
    write_presets(shop, {"name": "base", "hidden": True, "filter": rule}, {"name": "ci", "inherits": "base"})
    theirs = subprocess.run(["ctest", "--preset", "ci", "-N"], cwd=shop.root, capture_output=True, text=True).stdout
    assert set(shop.run("--preset", "ci").tests) == set(re.findall(r"#\d: (\w+)", theirs)) != set()


def test_a_preset_chooses_the_build_and_sets_the_defaults(shop):
    shop.gtest("t", "A.T unless tried; make tried; fail once")
    (shop.root / "build-newer").mkdir()
    shop.write("build-newer/CMakeCache.txt", f"CMAKE_HOME_DIRECTORY:INTERNAL={shop.root}\n")
    execution = {"jobs": 3, "repeat": {"mode": "until-pass", "count": 2}, "stopOnFailure": True}
    write_presets(shop, {"name": "ci", "execution": execution})
    done = shop.run("--preset", "ci")
    assert done.column("verdict") == {"A.T": "flaky"}
    assert "on 3 workers" in done.err and "stopOnFailure" in warnings_of(done, "preset")


def test_macros_in_include(tmp_path, monkeypatch):
    monkeypatch.setenv("TEAM", "ours")
    (tmp_path / f"ours-{tmp_path.name}.json").write_text(
        '{"configurePresets": [{"name": "a", "binaryDir": "${fileDir}/x"}]}'
    )
    (tmp_path / "CMakeUserPresets.json").write_text('{"include": ["${sourceDir}/$penv{TEAM}-${sourceDirName}.json"]}')
    assert Presets(tmp_path).folders() == [tmp_path / "x"]


@pytest.mark.parametrize(
    ("preset", "cause"),
    [
        ({"name": "cj"}, "has no test preset 'ci'"),
        ({"name": "ci", "inherits": "ci"}, "refers to itself"),
        ({"name": "ci", "inherits": "nobody"}, "no preset 'nobody'"),
        ({"name": "ci", "environment": {"A": "${what}"}}, "no macro"),
        ({"name": "ci", "filter": {"include": {"name": "("}}}, "not valid"),
        ({"name": "ci", "condition": {"type": "notInList", "string": "a", "list": ["a"]}}, "does not hold"),
    ],
)
def test_a_preset_that_cannot_be_used_is_refused_with_its_file(shop, preset, cause):
    write_presets(shop, preset)
    with pytest.raises(OrttuiError, match=f"CMakePresets.json.*{cause}"):
        Workspace.open(shop.root, preset="ci")


def test_a_broken_presets_file_is_named(shop):
    shop.add("a", "true")
    shop.write("CMakePresets.json", '{"version": 3,\n "configurePresets": [{"name": "dev"},]}')
    assert "CMakePresets.json:2" in warnings_of(shop.run(), "preset")
    (shop.build / "CMakeCache.txt").unlink()
    assert "CMakePresets.json:2" in shop.run().err


KEYS = "inherits environment filter include index name execution repeat count jobs condition type binaryDir"
JSON = st.recursive(
    st.sampled_from([None, True, 0, -1, 1e999, "", "a", "not", "${x", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3),
)


@given(st.dictionaries(st.sampled_from(KEYS.split()), JSON, max_size=2))
def test_any_json_in_a_preset_is_read_or_refused(tmp_path, fields):
    document = {
        "configurePresets": [fields | {"name": "a"}],
        "testPresets": [{"configurePreset": "a"} | fields | {"name": "a"}],
    }
    (tmp_path / "CMakePresets.json").write_text(json.dumps(document))
    try:
        assert Presets(tmp_path).test_preset("a").name == "a"
    except OrttuiError as error:
        assert "CMakePresets.json" in str(error)


def test_variables_and_arguments_reach_the_tests(shop):
    shop.gtest("t", "A.T env WHO=a=b c; argument --fast", ENVIRONMENT="WHO=ctest")
    assert shop.run().status == 1
    assert shop.run("--env", "WHO=a=b c", "--", "--fast").status == 0
    assert shop.run(shop.build, "--env", "WHO=a=b c", "--", "--fast", "more").status == 0
    shop.write(".orttui/config.toml", 'arguments = "--fast"\n[environment]\nWHO = "config"')
    assert shop.run("--env", "WHO=a=b c").status == 0
    assert shop.run("--env", "WHO").status == 2
    assert "Use --filter" in shop.run("--", "--gtest_filter=A.*").err


def test_gtests_own_repeat_and_disabled_flags_can_be_given(shop):
    shop.gtest("t", "A.T again; fail later", "A.DISABLED_Off")
    done = shop.run("--", "--gtest_repeat=2", "--gtest_also_run_disabled_tests")
    assert (done.column("outcome"), done.errors) == ({"A.T": "fail", "A.DISABLED_Off": "pass"}, "")


def test_they_reach_the_copied_command_and_the_debugger(shop):
    shop.gtest("t", "A.T env WHO=me; env BASE=ci; argument --fast")
    write_presets(shop, {"name": "ci"})
    shop.write(".orttui/config.toml", 'debugger = "env"\npreset = "ci"')
    workspace = Workspace.open(shop.root)
    options = workspace.settings.run._replace(environment={"WHO": "me"}, arguments=("--fast",))
    binary = workspace.catalog(options=options).by_name["t"]
    command, folder, environment = debugger_call(workspace, binary, ["A.T"], 1, options)
    copied = subprocess.run(reproduce_line(workspace, binary, ["A.T"], 1, options), shell=True, capture_output=True)
    debugged = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    assert b"[       OK ] A.T" in copied.stdout and b"[       OK ] A.T" in debugged.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only there can the locale be ASCII")
def test_text_that_the_locale_cannot_spell_reaches_the_test_as_utf8(shop):
    shop.gtest("t", "A.T env WHO=Zoë; env OWN=é; argument ü", ENVIRONMENT="OWN=é")
    shop.write(".orttui/config.toml", 'arguments = ["ü"]\n[environment]\nWHO = "Zoë"')
    assert shop.run(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0").status == 0


def test_what_the_profile_adds_lies_under_the_registration_and_the_user(shop):
    shop.gtest("t", "A.T env A=profile; env B=ctest; env C=user", ENVIRONMENT="B=ctest")
    folder = shop.root / ".orttui" / "profiles" / "generic"
    folder.mkdir(parents=True)
    (folder / "profile.toml").write_text('[[environment]]\nvariables = { A = "profile", B = "profile", C = "profile" }')
    assert shop.run("--env", "C=user").column("outcome") == {"A.T": "pass"}
