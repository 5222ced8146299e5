"""Macros that the compiler, the standard library and GoogleTest define."""

import re

from orttui.condition.value import MARK

_BY_SYSTEM = {
    "Linux": "__linux__ __linux __gnu_linux__ __unix__ __unix __GNUC__ GTEST_OS_LINUX GTEST_HAS_DEATH_TEST",
    "Darwin": "__APPLE__ __MACH__ __GNUC__ GTEST_OS_MAC GTEST_HAS_DEATH_TEST",
    "Windows": "_WIN32 WIN32 GTEST_OS_WINDOWS GTEST_HAS_DEATH_TEST",
}
# Each is undefined on the other systems. On its own one it depends on the compiler or the SDK.
_ONLY_ON = {
    "Windows": re.compile(
        r"_WIN64|WIN64|_MSC_\w+|_MSVC_\w+|_M_[A-Z0-9_]+|_DEBUG|__MINGW\w+|__CYGWIN__|WINAPI_\w+|_GAMING_\w+|__GNUC__"
    ),
    "Darwin": re.compile(r"TARGET_OS_\w+|TARGET_IPHONE_SIMULATOR"),
}
_ELSEWHERE = re.compile(
    r"__ANDROID__|__wasm(32|64)?__|__EMSCRIPTEN__|_AIX|__(Free|Open|Net)BSD__|__Fuchsia__|__QNX__|__sun"
)
_BY_PROCESSOR = {
    r"x86_64|AMD64": "__x86_64__ __x86_64 __amd64__ __amd64",
    r"aarch64|arm64|ARM64": "__aarch64__",
}
_PROCESSORS = re.compile(
    r"__(x86_64|amd64|aarch64|arm|i[36]86|powerpc(64)?|PPC(64)?|s390x?|riscv|loongarch(64)?|mips)(__)?"
)
_LIBRARY = re.compile(
    r"_[_A-Z]\w*|G(TEST|MOCK)_\w+|ABSL_\w+|(FLT|DBL|LDBL|M|O|FE|FP|LC|S|SEEK|CLOCK|PTHREAD|ATOMIC|MAP|PROT|SO|AF)_\w+"
    r"|(U?INT\w*|U?L?LONG|U?SHRT|[SUW]?CHAR|S?SIZE|PATH|NAME|RAND|PTRDIFF)_(MAX|MIN|BIT|WIDTH)|SIG[A-Z0-9]{2,6}"
    r"|E(OF|DOM|RANGE|INVAL|AGAIN|EXIST|PERM|INTR|NO[A-Z]+|WOULDBLOCK)|NULL|NAN|INFINITY|BUFSIZ|assert|errno"
    r"|(BYTE_ORDER|(BIG|LITTLE)_ENDIAN)|linux|unix|(TYPED_)?TEST(_[FP])?|(EXPECT|ASSERT)_[A-Z_]+"
)
_STANDARD_HEADER = re.compile(
    r"[a-z_]+|g(test|mock)/.*|sys/\w+\.h|(std(io|lib|int|def|arg|bool)|string|math|assert|errno|limits|float"
    r"|time|ctype|signal|unistd|fcntl|pthread|inttypes)\.h"
)


def is_standard_header(name: str) -> bool:
    return bool(_STANDARD_HEADER.fullmatch(name))


def may_be_predefined(name: str) -> bool:
    return bool(_LIBRARY.fullmatch(name))


def is_predefined(name: str, system: str, processor: str) -> bool | None:
    """None when the system and the processor do not tell."""
    if name == "__cplusplus":
        return True
    if system not in _BY_SYSTEM:
        return None
    if name in _BY_SYSTEM[system].split():
        return True
    owner = next((owner for owner, names in _ONLY_ON.items() if names.fullmatch(name)), None)
    if owner or _ELSEWHERE.fullmatch(name) or any(name in names.split() for names in _BY_SYSTEM.values()):
        return None if owner == system else False
    if _PROCESSORS.fullmatch(name) and MARK not in processor:
        own = next((names for pattern, names in _BY_PROCESSOR.items() if re.fullmatch(pattern, processor)), "")
        is_own = name in own.split()
        return None if not own or (is_own and system == "Windows") else is_own
    return None
