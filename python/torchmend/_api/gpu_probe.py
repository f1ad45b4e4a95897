"""Lists the visible GPUs. It runs as a child process, because initialising CUDA breaks fork()."""

import ctypes

_NO_DEVICE = 100
_CAPABILITY_MAJOR = 75
_CAPABILITY_MINOR = 76


def main() -> int:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    value = ctypes.c_int()

    def ask(function: str, *arguments: int) -> int:
        return 0 if driver[function](ctypes.byref(value), *arguments) else value.value

    if version := ask("cuDriverGetVersion"):
        print(f"driver {version // 1000}.{version % 1000 // 10}")
    status = driver.cuInit(0)
    if status != 0:
        return 0 if status == _NO_DEVICE else 1  # the core does not cache a failed probe
    for index in range(ask("cuDeviceGetCount")):
        device = ask("cuDeviceGet", index)
        name = ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), device)
        major = ask("cuDeviceGetAttribute", _CAPABILITY_MAJOR, device)
        minor = ask("cuDeviceGetAttribute", _CAPABILITY_MINOR, device)
        print(f"gpu {major}{minor} {name.value.decode(errors='replace')}")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
