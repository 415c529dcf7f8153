"""A `cuda:0` that computes on the CPU: `pytest -p tests.gpu.simulated tests/gpu/test_steps.py`.

Its tensors say that they are on CUDA, so our CUDA branches, CUDA's autocast rules and the fused
optimisers run. Like CUDA, it refuses mixed devices, CPU generators, `.numpy()` and use after a
fork. It counts the places where the host would wait. Importing it changes PyTorch for good, so it
needs a process of its own.
"""

import atexit
import ctypes
import os
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from tests.gpu.waits import note_wait

CPU, GPU = torch.device("cpu"), torch.device("cuda", 0)
GENERATOR = torch.Generator()
OWNER = os.getpid()
# Operations whose result, or its shape, the host must wait for.
READS = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "_unique2", "_linalg_svd"}
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
ANSWERS = {
    "init": None,
    "_lazy_init": None,
    "set_device": None,
    "synchronize": None,
    "is_available": True,
    "is_bf16_supported": True,
    "device_count": 1,
    "current_device": 0,
    "get_device_name": "simulated GPU",
    "mem_get_info": (80 << 30, 80 << 30),
}


def _pretend_to_have_a_context():
    """Autograd asks the driver, and Python has no hook for that. `hasPrimaryContext` is the fifth
    virtual function in ATen/detail/AcceleratorHooksInterface.h: check that on a torch upgrade."""
    get_hooks = ctypes.CDLL(
        f"{torch.__path__[0]}/lib/libtorch_cpu.so"
    )._ZN2at6detail12getCUDAHooksEv
    get_hooks.restype = ctypes.POINTER(ctypes.c_void_p)
    hooks, header, entries = get_hooks(), 2, 96
    copied = ctypes.string_at(hooks[0] - 8 * header, 8 * entries)
    table = (ctypes.c_void_p * entries).from_buffer_copy(copied)
    always = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_int8)(lambda *_: True)
    table[header + 4] = ctypes.cast(always, ctypes.c_void_p)
    atexit.register(hooks.__setitem__, 0, hooks[0])
    hooks[0] = ctypes.addressof(table) + 8 * header
    return table, always


_KEPT_ALIVE = _pretend_to_have_a_context()


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host):
        self = torch.Tensor._make_wrapper_subclass(
            cls, host.shape, host.stride(), host.storage_offset(), dtype=host.dtype, device=GPU
        )
        self.host = host
        return self

    def __repr__(self):
        return f"OnGpu({self.host})"

    def tolist(self):
        return self.cpu().tolist()

    def __reduce_ex__(self, protocol):  # for torch.save; checkpoints are loaded onto the CPU
        return self.detach().cpu().__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        return torch.nn.Parameter(copy, self.requires_grad) if hasattr(self, "_is_param") else copy

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return _dispatch(op, args, kwargs or {})


class _Mode(TorchDispatchMode):
    """Catches what makes a tensor on the device from none."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return _dispatch(op, args, kwargs or {})


def _check(op, args, kwargs, tensors):
    """Raises what CUDA would, and notes a wait. Returns whether the result is on the device."""
    if os.getpid() != OWNER:
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess.")
    if kwargs.get("generator") is not None:
        raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
    name, target = op.overloadpacket.__name__, kwargs.get("device")
    stays, waits = not target or target.type == "cuda", name in READS
    if name in ("_to_copy", "copy_"):
        source = args[name == "copy_"]
        stays = isinstance(args[0], OnGpu) if name == "copy_" else stays
        is_lazy = kwargs.get("non_blocking") or (name == "copy_" and args[2:] == (True,))
        waits = isinstance(source, OnGpu) != stays and not is_lazy
    elif name in INDEXING and isinstance(args[0], OnGpu):
        waits = any(i is not None and (i.dtype == torch.bool or i.is_cpu) for i in args[1])
    elif name != "_has_compatible_shallow_copy_type" and any(t.is_cuda for t in tensors):
        writes_host = op._schema.is_mutable and isinstance(args[0], torch.Tensor) and args[0].is_cpu
        if writes_host or any(t.is_cpu and t.ndim for t in tensors):
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but found cuda:0 and cpu! ({op})"
            )
    if waits:
        note_wait()
    return stays


@contextmanager
def _drawing_on_the_device():
    hosts = torch.get_rng_state()
    torch.set_rng_state(GENERATOR.get_state())
    yield
    GENERATOR.set_state(torch.get_rng_state())
    torch.set_rng_state(hosts)


def _dispatch(op, args, kwargs):
    tensors = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
    on_gpu, target = [t for t in tensors if isinstance(t, OnGpu)], kwargs.get("device")
    if not on_gpu and not (target and target.type == "cuda"):
        return op(*args, **kwargs)
    if op is torch.ops.aten._conj.default:  # the wrapper would lose the lazy bit
        op = torch.ops.aten.conj_physical.default
    stays = _check(op, args, kwargs, tensors)
    args, kwargs = tree_map(lambda t: t.host if isinstance(t, OnGpu) else t, (args, kwargs))
    if target:
        kwargs["device"] = CPU
    with _drawing_on_the_device() if torch.Tag.nondeterministic_seeded in op.tags else ExitStack():
        result = op(*args, **kwargs)
    given = {id(t.host): t for t in on_gpu} if op._schema.is_mutable else {}

    def wrap(t):
        if not stays or not isinstance(t, torch.Tensor):
            return t
        return given[id(t)] if id(t) in given else OnGpu(t)

    return tree_map(wrap, result)


@contextmanager
def _simulated():
    with ExitStack() as stack:
        for name, answer in ANSWERS.items():
            stack.enter_context(patch.object(torch.cuda, name, lambda *_, a=answer, **__: a))
        stack.enter_context(patch.object(torch.cuda, "default_generators", (GENERATOR,)))
        stack.enter_context(patch.object(torch.Tensor, "pin_memory", torch.Tensor.clone))
        stack.enter_context(patch.object(torch.accelerator, "is_available", lambda: False))
        stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        torch._C._ensureCUDADeviceGuardSet()  # these two as FakeTensorMode does
        torch._C._set_only_lift_cpu_tensors(True)
        torch._C._set_cudnn_enabled(False)
        torch.__future__.set_swap_module_params_on_conversion(True)  # `to` keeps identities
        stack.enter_context(_Mode())
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with _simulated():
        return (yield)
