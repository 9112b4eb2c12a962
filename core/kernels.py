"""How every Numba kernel is compiled.

Numba's cache notices a change only to a kernel's own file. After changing what it calls in another
file, delete the caller's __pycache__.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Function], Function]:
    # Kernels are serial and release the GIL: Numba's own thread pool does not survive a fork.
    compile_lazily = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return cast("Callable[[Function], Function]", compile_lazily)


def kernel(function: Function) -> Function:
    """Compile with IEEE arithmetic, so that NaN and infinity keep their meaning."""
    return _compiler()(function)


def inlined_kernel(function: Function) -> Function:
    """A kernel that is copied into its callers, where constant arguments then cost nothing."""
    return _compiler(forceinline=True)(function)


def finite_kernel(function: Function) -> Function:
    """Compile for finite numbers only. Minima then vectorise, and results stay exact."""
    return _compiler(fastmath={"nnan", "ninf", "nsz"})(function)
