"""The ways that hot loops are compiled. In all of them, infinities and NaN keep their meaning."""

# numba's compiler has no type annotations.
# mypy: allow-untyped-calls

from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any, TypeVar, cast, get_args

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.sigutils import normalize_signature
from numba.extending import register_jitable

from agogic.system.code_cache import CodeCache
from agogic.system.fingerprint import code_size

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp"},
    "no_cfunc_wrapper": True,
}
# With nothing to allocate there are no references to count, so the code is quicker to make, load and run.
# Nor are there array expressions for numba to rewrite, and looking for them takes a twentieth of the time.
_KERNEL_OPTIONS = _OPTIONS | {"nopython": True, "_nrt": False, "no_rewrites": True}
_NUMBERS = {bool: numba.boolean, int: numba.int64, float: numba.float64}

_usual: list["_Kernel"] = []
_occasional: list["_Kernel"] = []
_loading = Lock()


def kernel(function: Function) -> Function:
    """A loop of the engine. It allocates nothing, and takes only the types that it is annotated with.

    An array's type is `Annotated` with numba's spelling of it. The first kernel that is found missing
    from the cache has all the missing ones compiled at once, but for the occasional ones.
    """
    _usual.append(made := _Kernel(function))
    return cast(Function, made)


def occasional_kernel(function: Function) -> Function:
    """A kernel that a piano's MIDI file does not need, and so is not kept waiting for."""
    _occasional.append(made := _Kernel(function))
    return cast(Function, made)


def load_kernels() -> None:
    """Readies every kernel that has been imported, so that no later call has to wait. Safe in any thread."""
    for each in (kernels := _usual + _occasional):
        each.ready(kernels)


def inlined(function: Function) -> Function:
    """A helper that is built into the kernels that call it. Called from Python, it runs as Python."""
    # Else fresh code calls a helper's own machine code and cached code calls a copy, which rounds
    # differently, and a seed's first performance is not quite the same as its later ones.
    register_jitable(forceinline=True, pipeline_class=_Compiler, **_KERNEL_OPTIONS)(function)
    return function


def compiled(function: Function) -> Function:
    """Any other loop. It is compiled for the types of its first call, and cached if it can be."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written to
        dispatcher._cache = CodeCache(function, _OPTIONS)
    return cast(Function, dispatcher)


class _Library(JITCodeLibrary):
    """Optimises once where numba would three times, and unrolls no loop. The code is as fast."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization, tuning.loop_interleaving, tuning.loop_unrolling = True, True, False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _Compiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=_KERNEL_OPTIONS, pipeline_class=_Compiler)
        self._declared = tuple(
            _numba_type(hint) for name, hint in function.__annotations__.items() if name != "return"
        )
        with suppress(RuntimeError):  # no folder can be written to
            self._cache: Any = CodeCache(function, _KERNEL_OPTIONS)
        self._may_be_sent = bool(self._cache.cache_path)  # to another process, whose code comes by the cache

    def build(self) -> None:
        """Loads it from the cache, or else compiles it in this process."""
        if not self.overloads:
            self.compile(self._declared)
            self.disable_compile()

    def ready(self, peers: list["_Kernel"]) -> None:
        """If it has to be compiled, so are its missing peers, at the same time."""
        with _loading:
            if self._may_be_sent and not self._load():
                missing = [each for each in peers if each._may_be_sent and not each._load()]
                for each in missing:
                    each._may_be_sent = False  # if the disk is full, another round would be in vain too
                _compile_together(missing)
            self.build()

    def _compile_for_args(self, *args: Any, **keywords: Any) -> Any:
        """numba calls this while it has no code for the arguments, and then calls the result with them."""
        self.ready(_usual if self in _usual else _usual + _occasional)
        return self

    def _load(self) -> bool:
        with global_compiler_lock:
            if not self.overloads and (code := self._cache.load_overload(self._declared, self.targetctx)):
                self.add_overload(code)
                self.disable_compile()
        return bool(self.overloads)


def _compile_together(kernels: list[_Kernel]) -> None:
    from agogic.system.compilers import compile_kernels

    # The longest go first, so that no core is left alone with one at the end.
    functions = sorted((each.py_func for each in kernels), key=code_size, reverse=True)
    compile_kernels([f"{each.__module__}:{each.__name__}" for each in functions])


def _numba_type(hint: Any) -> Any:
    if hint in _NUMBERS:
        return _NUMBERS[hint]
    (declared,), _ = normalize_signature(f"({get_args(hint)[1]},)")
    return declared
