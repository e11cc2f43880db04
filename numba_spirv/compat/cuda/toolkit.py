"""Answers to the questions that programs ask about the CUDA toolkit before they use a GPU."""

from __future__ import annotations

from numba_spirv.runtime.device import NOMINAL_COMPUTE_CAPABILITY

#: Programs test this to choose features, as they do the compute capability.
NOMINAL_VERSION = (12, 0)
#: The toolkit's libraries whose work is built in: math functions and cooperative groups.
_BUILT_IN = ("libdevice", "cudadevrt")
#: The numba-cuda package can do without Numba, and says here whether it has to.
HAS_NUMBA = True


def get_version() -> tuple[int, int]:
    """A nominal version of CUDA."""
    return NOMINAL_VERSION


class Runtime:
    """Stands for the CUDA runtime library."""

    supported_versions = (NOMINAL_VERSION,)
    get_version = staticmethod(get_version)

    def is_supported_version(self) -> bool:
        return True


runtime = Runtime()


def is_available() -> bool:
    """Whether there is a compiler for kernels. It is part of this package."""
    return True


def get_supported_ccs() -> tuple[tuple[int, int], ...]:
    """The nominal compute capability, which all devices have."""
    return (NOMINAL_COMPUTE_CAPABILITY,)


def get_conda_ctk() -> None:
    """No toolkit is in use."""


def get_cuda_home(*subdirs: str) -> None:
    """No toolkit is in use."""


def get_cuda_include_dir() -> str:
    raise FileNotFoundError("CUDA's headers are part of NVIDIA's toolkit, which is not in use")


def _have_nvjitlink() -> bool:
    return False


def get_cudalib(lib: str, static: bool = False) -> str:
    """The library's bare name, since none has a file."""
    return lib


def check_static_lib(path: str) -> None:
    """Raise unless kernels can use what the library provides."""
    if path not in _BUILT_IN:
        raise FileNotFoundError(f"{path} is part of NVIDIA's toolkit, which is not in use")
