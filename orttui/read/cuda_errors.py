"""The errors that spoil a process's CUDA context, so that each later CUDA call in it fails the same way."""

import re

# What cudaGetErrorString and cudaGetErrorName give for them, and their names in the driver's API and in HIP.
_TEXTS = (
    "device-side assert triggered",
    "an illegal memory access was encountered",
    "an illegal instruction was encountered",
    "misaligned address(?! 0x)",  # with the address it is UBSan's
    "unspecified launch failure",
    "hardware stack error",
    "invalid program counter",
    "operation not supported on global/shared address space",
    "the launch timed out and was terminated",
    "uncorrectable (?:ECC|NVLink) error",
    "Invalid access of peer GPU memory",
    "tensor memory not completely freed",
    "(?:cuda|hip)Error(?:Assert|IllegalAddress|IllegalInstruction|MisalignedAddress|LaunchFailure|HardwareStackError"
    "|InvalidPc|InvalidAddressSpace|LaunchTimeout|ECCUncorrectable|NvlinkUncorrectable)",
    "CUDA_ERROR_(?:ASSERT|ILLEGAL_ADDRESS|ILLEGAL_INSTRUCTION|MISALIGNED_ADDRESS|LAUNCH_FAILED|HARDWARE_STACK_ERROR"
    "|INVALID_PC|INVALID_ADDRESS_SPACE|LAUNCH_TIMEOUT|ECC_UNCORRECTABLE|NVLINK_UNCORRECTABLE)",
    # A kernel's assert() prints this even if the test ignores the status.
    r"\], thread: \[\d+,\d+,\d+\] Assertion",
)
# Each text holds one of these, which are far quicker to look for.
_HINTS = (
    b"device-side", b"illegal ", b"misaligned", b"launch ", b"stack error", b"program counter", b"/shared ",
    b"uncorrectable", b"peer GPU", b"tensor memory", b"cudaError", b"hipError", b"CUDA_ERROR", b"], thread: [",
)  # fmt: skip


def spoils_cuda_context(output: bytes) -> bool:
    return any(hint in output for hint in _HINTS) and bool(re.search("|".join(_TEXTS).encode(), output))
