"""Calling one kernel from another by its address.

Called by name, a kernel is copied into its caller and optimised again, which for a large one takes
seconds. This uses the calling convention of Numba's own first-class functions.
"""

from typing import Any

import numba
from numba.core import cgutils
from numba.extending import intrinsic


def address_of(kernel: Any, *arguments: Any) -> int:
    """Of its code for arguments of these types. It holds for this process only."""
    kinds = tuple(map(numba.typeof, arguments))
    kernel.compile(kinds)
    compiled = kernel.overloads[kinds]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@intrinsic
def call_at(typing_context: Any, address: Any, kernel: Any, arguments: Any) -> Any:
    """``kernel(*arguments)``, given `address_of` the kernel for arguments of just these types."""
    called = typing_context.resolve_function_type(kernel, tuple(arguments), {})

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, (called.return_type, called.args)
        pointer = builder.inttoptr(values[0], convention.get_function_type(*kinds).as_pointer())
        given = cgutils.unpack_tuple(builder, values[2])
        status, result = convention.call_function(builder, pointer, *kinds, given)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return called.return_type(address, kernel, arguments), generate
