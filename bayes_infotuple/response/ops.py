"""The kernels as PyTensor Ops, for its Numba, C, Python and JAX back ends."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.compile import optdb
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key

from bayes_infotuple._compat import PULLBACK_METHOD
from bayes_infotuple._kernels.compiled import source_digest
from bayes_infotuple.response.answer_index import AnswerIndex, one_spelling, score_gradient
from bayes_infotuple.response.distances import coordinate_gradient, distance_graph, pair_distances
from bayes_infotuple.response.fused import fused_logp
from bayes_infotuple.response.likelihood import with_guesses
from bayes_infotuple.response.paired import paired_logp
from bayes_infotuple.response.response import RULES
from bayes_infotuple.response.rule import Rule, Twinned
from bayes_infotuple.response.weighted import weighted_logp


class _Signature(NamedTuple):
    function: Any
    # Each input and output: a letter of _DTYPES, then the number of axes.
    takes: str
    gives: str
    # The same as a plain graph, which stands in for the kernel under JAX.
    graph: Callable[..., list[Any]] | None = None
    # From the inputs, the outputs and the first output's gradient, to the leading inputs'.
    pullback: Callable[..., list[Any]] | None = None
    n_differentiable: int = 1


def _by_own_gradients(inputs: list[Any], outputs: list[Any], by_total: Any) -> list[Any]:
    return [by_total[0] * gradient for gradient in outputs[1:]]


def _by_coordinates(inputs: list[Any], outputs: list[Any], by_distance: Any) -> list[Any]:
    return [call(coordinate_gradient, by_distance, outputs[0], *inputs)]


def _by_scores(inputs: list[Any], outputs: list[Any], by_answer: Any) -> list[Any]:
    return [call(score_gradient, by_answer, outputs[1], inputs[2], inputs[0])]


def _coordinate_graph(by_distance: Any, _: Any, coordinates: Any, *pairs: Any) -> list[Any]:
    known = {distance_graph(coordinates, *pairs): by_distance}
    return [pt.grad(None, coordinates, known_grads=known)]


def _score_graph(by_answer: Any, slopes: Any, slots: Any, log_scores: Any) -> list[Any]:
    # The slope is zero wherever the slot is padding.
    return [pt.zeros_like(log_scores)[slots.ravel()].inc((by_answer[:, None] * slopes).ravel())]


def _rule_graph(rule: Rule, scores: Any, orders: Any, *structure: Any) -> list[Any]:
    """The answers' sizes and tasks are fixed here, as JAX would fix their shapes in any case."""
    fixed = (given.eval(mode="FAST_COMPILE") for given in structure[:3])
    return rule.logp_graph(scores, orders, AnswerIndex.of_slots(*fixed))


_SIGNATURES = [
    _Signature(
        fused_logp, "f3 f1 f1 f1 i2 s2 f2 f1 i1 i1", "f1 f3 f1 f1", None, _by_own_gradients, 3
    ),
    _Signature(
        paired_logp, "f3 f2 f1 f1 f1 i2 s2 h2 f1 f1", "f1 f3 f2 f1", None, _by_own_gradients, 3
    ),
    _Signature(
        weighted_logp,
        "f2 f2 f1 f1 f1 i2 s2 f2 f1 i1 i1",
        "f1 f2 f2 f1 f1",
        pullback=_by_own_gradients,
        n_differentiable=4,
    ),
    _Signature(
        pair_distances, "f2 i1 i1 f1", "f1", lambda *x: [distance_graph(*x)], _by_coordinates
    ),
    _Signature(coordinate_gradient, "f1 f1 f2 i1 i1 f1", "f2", _coordinate_graph),
    _Signature(score_gradient, "f1 f2 i2 f1", "f1", _score_graph),
    _Signature(with_guesses, "i2 f1 f2", "i2"),
    _Signature(one_spelling, "i2 i1 i1", "i2"),
]
for _rule in RULES.values():
    if isinstance(_rule, Twinned):
        _logp, _graph = type(_rule).logp_kernel, partial(_rule_graph, _rule)
        _SIGNATURES.append(_Signature(_logp, "f1 i2 i2 i1 i1 i1", "f1 f2", _graph, _by_scores))
        _SIGNATURES.append(_Signature(type(_rule).draw_kernel, "f1 i2 f2", "i2"))
_KERNELS = {signature.function.__name__: signature for signature in _SIGNATURES}
_DTYPES = {"f": "float64", "h": "float32", "i": "int64", "s": "int32"}


def call(kernel: Any, *inputs: Any) -> Any:
    """A kernel on tensors."""
    return Kernel(kernel.__name__)(*inputs)


class Kernel(Op):
    """Calls a kernel. Only its first output is differentiable; the others serve its gradient."""

    __props__ = ("kernel_name",)

    def __init__(self, kernel_name: str) -> None:
        self.kernel_name = kernel_name

    def make_node(self, *inputs: Any) -> Apply:
        signature = _KERNELS[self.kernel_name]
        tensors = [
            pt.as_tensor_variable(value, ndim=int(ndim)).astype(_DTYPES[kind])
            for value, (kind, ndim) in zip(inputs, map(tuple, signature.takes.split()), strict=True)
        ]
        outputs = [
            pt.tensor(dtype=_DTYPES[kind], shape=(None,) * int(ndim))
            for kind, ndim in map(tuple, signature.gives.split())
        ]
        return Apply(self, tensors, outputs)

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Any]) -> None:
        function = _KERNELS[self.kernel_name].function
        results = function(*(np.require(x, None, ("C", "W")) for x in inputs))
        for storage, result in zip(
            output_storage, results if isinstance(results, tuple) else [results], strict=True
        ):
            storage[0] = result

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        n_differentiable = _KERNELS[self.kernel_name].n_differentiable
        return [
            [position < n_differentiable and output.dtype == "float64" for output in node.outputs]
            for position in range(len(node.inputs))
        ]


def _pullback(op: Kernel, inputs: list[Any], outputs: list[Any], by_output: list[Any]) -> list[Any]:
    signature = _KERNELS[op.kernel_name]
    # A request for a later output's gradient comes from a second derivative, which must fail
    # rather than come out wrong.
    if signature.pullback and all(isinstance(x.type, DisconnectedType) for x in by_output[1:]):
        gradients = signature.pullback(inputs, outputs, by_output[0])
    else:
        gradients = [
            grad_not_implemented(op, position, inputs[position], "it has first derivatives only")
            for position in range(signature.n_differentiable)
        ]
    return [*gradients, *(DisconnectedType()() for _ in inputs[len(gradients) :])]


setattr(Kernel, PULLBACK_METHOD, _pullback)


@register_funcify_default_op_cache_key(Kernel)
def _numba_function(op: Kernel, **_: Any) -> tuple[Any, int]:
    function = _KERNELS[op.kernel_name].function

    @numba.njit
    def call_kernel(*inputs: Any) -> Any:
        return function(*inputs)

    # A constant is read-only, which is a type of its own, and would compile the kernel again.
    @numba.njit
    def call_fused(layouts: Any, sharpness: Any, lapse: Any, *answers: Any) -> Any:
        return function(layouts.copy(), sharpness.copy(), lapse.copy(), *answers)

    # PyTensor keeps compiled graphs on disk; a changed kernel must not be served from there.
    return call_fused if function in (fused_logp, paired_logp) else call_kernel, source_digest()


@node_rewriter([Kernel])
def _as_plain_graph(fgraph: Any, node: Apply) -> list[Any] | None:
    graph = _KERNELS[node.op.kernel_name].graph
    return graph(*node.inputs) if graph else None


# Only this package's own Op is affected, and only in modes that ask for JAX's rewrites. It must
# come before shape inference, at 0.1, which would remember the Op and bring it back.
optdb.register("bayes_infotuple_plain_graph", in2out(_as_plain_graph), "jax", position=0.05)
