"""Whether a transform or a trace of PyTorch's follows a tensor."""

import torch
from torch.autograd import forward_ad

from .base import Array
from .derivatives import TrackedError

# Every tensor of every call is tested, so these are looked up only once.
_is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor
_is_tracing = torch._C._is_tracing
_has_function_mode = torch._C._is_torch_function_mode_enabled
_dispatch_modes = torch._C._len_torch_dispatch_stack


def refuse_tracked(tensor: Array, name: str) -> None:
    """`refuse_derivatives`, for what is known to be a tensor."""
    if _is_wrapped(tensor):
        raise TrackedError(f"{name} is inside a torch.func transform: make this call outside it")
    if _is_tracing() or ((_dispatch_modes() or _has_function_mode()) and is_making_fx()):
        raise TrackedError(f"{name} is being traced, and the trace would leave this call out")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TrackedError(
            f"{name} requires gradients, which this call would lose: "
            "detach it first, or use torch.no_grad()"
        )
    # Outside a dual level no tensor has a tangent, and unpacking one takes a microsecond.
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        raise TrackedError(
            f"{name} has a forward-mode derivative, which this call would lose: detach it first"
        )


def is_making_fx() -> bool:
    """Whether `make_fx` is recording, as it does for `torch.func.linearize`."""
    native = torch._C
    if native._dispatch_tls_is_dispatch_key_included(native.DispatchKey.PreDispatch):
        return not native._dispatch_tls_is_dispatch_key_excluded(native.DispatchKey.PreDispatch)
    return native._get_dispatch_mode(native._TorchDispatchModeKey.PROXY) is not None
