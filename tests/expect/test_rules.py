import pytest

NO_KERNEL = (
    "fail Failed to find kernel for com.microsoft.NewOp(1) (node:'n' ep:'CPUExecutionProvider'). Kernel not found"
)


def verdict(zoo, script, *arguments):
    zoo.script(A=script)
    return zoo.run("Script.A", *arguments).tests["Script.A"]["verdict"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [(["USE_CUDA", "CUDA_MINIMAL"], "xfail"), (["USE_CUDA"], "unexpected"), ([], "unexpected")],
)
def test_a_signature_explains_a_new_test_only_in_its_variant(zoo, flags, expected):
    assert verdict(zoo.as_ort(*flags), NO_KERNEL) == expected


@pytest.mark.parametrize(
    "script",
    [
        f"{NO_KERNEL}\nfail and something else",
        f"{NO_KERNEL}\nvalue 3",
        f"{NO_KERNEL}\nsignal 11",
        f"{NO_KERNEL}\nsleep 60000",
        f"value 3\nprint {NO_KERNEL}",
        f"print {NO_KERNEL}\nfail something else",
        "fail Failed to create model to test.",
    ],
)
def test_a_signature_excuses_nothing_else(zoo, script):
    assert verdict(zoo.as_ort("USE_CUDA", "CUDA_MINIMAL"), script, "--timeout", 1) == "unexpected"


def test_a_rule_with_tests_predicts_and_its_pass_is_an_xpass(zoo):
    path = zoo.write("rules.toml", '\n[[rule]]\nreason = "known"\ntests = "Script.A"\nexpect = "fail"\n')
    row = zoo("list", "--json").tests["Script.A"]
    assert (row["expected"], row["reason"], row["reason_file"], row["reason_line"]) == (
        "fail",
        "known",
        str(path),
        2,
    )
    assert [verdict(zoo, script) for script in ("value 1", "signal 6", "")] == [
        "xfail",
        "unexpected",
        "xpass",
    ]
    assert (zoo.run("Script.A").status, zoo.run("Script.A", "--allow-xpass").status) == (1, 0)
    assert list(zoo.run("Script.*", "--skip-expected").tests) == ["Script.B"]
    assert list(zoo.run("Script.*", "--only-expected").tests) == ["Script.A"]


def test_a_users_rule_can_depend_on_the_gpu(zoo, home, fake_gpus):
    (home / "config").mkdir()
    rule = '[[rule]]\nreason = "old GPU"\nwhen = "gpu_compute_capability VERSION_LESS 8.0"\nsignature = "no bfloat16"\n'
    (home / "config/rules.toml").write_text(rule)
    for capability, expected in (((7, 5), "xfail"), ((9, 0), "unexpected")):
        fake_gpus(capability)
        assert verdict(zoo, "fail no bfloat16") == expected


def test_a_fault_of_the_machine_is_one_message_and_is_not_recorded(zoo):
    zoo.script(A="fail no CUDA-capable device is detected", B="print no CUDA-capable device is detected\nsignal 6")
    done = zoo("run", "-f", "Script.*")
    assert done.status == 1
    assert (done.out + done.err).count("no usable GPU") == 1
    assert zoo("expect", "record", "--yes", "--json").json["refused"] == ["Script.A", "Script.B"]
    assert zoo.run("Script.*").status == 1
    zoo("expect", "record", "--yes", "--environment")
    assert zoo.run("Script.*").status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[rule]]\nreason = "r"\nsignature = "("', "rules.toml:3: signature is not a regular expression"),
        ('[[rule]]\nreason = "r"\nsignature = ".*"', "rules.toml:3: this signature matches any failure"),
        (
            '[[rule]]\nreason = "r"\nwhen = "A AND (B"\nsignature = "xy"',
            "rules.toml:3: when is not a CMake condition",
        ),
        (
            '[[rule]]\nreason = "r"\nsignatur = "xy"',
            "rules.toml:3: unknown key 'signatur'. Did you mean signature?",
        ),
        ('\n[[rule]]\nreason = "r"', "rules.toml:2: a rule needs a signature"),
        ('[[rule]]\nreason = "r"\ntests = "*"\nexpect = "fail"', "rules.toml:4: expect needs tests"),
    ],
)
def test_a_broken_rule_names_its_line(zoo, text, message):
    zoo.write("rules.toml", text)
    done = zoo("run")
    assert done.status == 2
    assert message in done.err
