"""Numba's compiler, less the work whose result covey never runs."""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _KernelLibrary(JITCodeLibrary):
    """A kernel's code. The wrapper that unpacks its arguments is long and runs once a call, so it is left plain."""

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            if function.name.startswith("_ZN7cpython"):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(ir_module)


class _StepLibrary(JITCodeLibrary):
    """A step's code. It is optimised and made machine code as part of each caller, so neither is done here."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_specific(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # the callers' copy
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_specific()


class KernelCompiler(Compiler):
    """Compiles a function that Python calls."""

    library_class: type = _KernelLibrary

    def compile_extra(self, func: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class StepCompiler(KernelCompiler):
    """Compiles a function that only other compiled functions call."""

    library_class = _StepLibrary
