"""CUDA's rules, held on a CPU. Tensors stay where they are; the storage of one that is "on the GPU" has a tag."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

CPU, GPU = torch.device("cpu"), torch.device("cuda", 0)
PLACE = {
    Tensor.device.__get__: lambda tagged: GPU if tagged else None,
    Tensor.is_cuda.__get__: lambda tagged: tagged or None,
    Tensor.is_cpu.__get__: lambda tagged: False if tagged else None,
}
PLAIN = {Tensor.shape.__get__, Tensor.dtype.__get__, Tensor.ndim.__get__, Tensor.size, Tensor.dim, Tensor.__len__}
MAY_MIX = {Tensor.data.__set__, torch._has_compatible_shallow_copy_type, Tensor.expand_as, Tensor.view_as}


class Capturable(TorchDispatchMode):
    """Refuses what a CUDA graph cannot hold: reading a value, a shape that follows from values, a host tensor."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        aten, tags = torch.ops.aten, {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
        if operation is aten.index.Tensor:
            assert not any(index is not None and index.dtype == torch.bool for index in arguments[1])
        else:
            assert operation is not aten.lift_fresh.default and not tags & set(operation.tags), operation
        return operation(*arguments, **options or {})


def tensors_in(tree):
    if isinstance(tree, Tensor):
        return [tree]
    return [one for part in tree for one in tensors_in(part)] if isinstance(tree, list | tuple) else []


def on_gpu(tensor):
    return hasattr(tensor.untyped_storage(), "on_gpu")


class FakeGpu(TorchFunctionMode):
    """`faults` also has those that the code under test catches. The GPUs in `too_old` run nothing."""

    def __init__(self, too_old=()):
        super().__init__()
        self.faults, self.graphs, self._too_old, self._capturing = [], 0, too_old, False

    def record(self, function, inputs):
        """In place of a CudaRecorder."""
        self.graphs, self._capturing = self.graphs + 1, True
        try:
            with Capturable():
                function(*inputs)
        finally:
            self._capturing = False
        return lambda: function(*inputs)

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = dict(options or {})
        if function in PLAIN:
            return function(*arguments, **options)
        if function in PLACE and (told := PLACE[function](on_gpu(arguments[0]))) is not None:
            return told
        if function in (Tensor.to, Tensor.type_as, Tensor.cpu, Tensor.cuda):
            return self._moved(function, arguments, options)
        inputs = tensors_in([arguments, list(options.values())])
        there, here = [one for one in inputs if on_gpu(one)], [one for one in inputs if not on_gpu(one)]
        wanted = bool(there)
        if options.get("device") is not None and function is not torch._C._nn._parse_to:
            wanted = self._is_gpu(options["device"])
            options["device"] = CPU if wanted else options["device"]
            self._check(not (wanted and options.get("generator")), f"{function} has the host's generator")
            if function is torch.as_tensor and inputs:
                return self._moved(Tensor.to, (inputs[0], GPU if wanted else CPU, options.get("dtype")), {})
        elif there:
            self._check_mixing(function, arguments, [one for one in here if one.ndim])
        result = function(*arguments, **options)
        for one in tensors_in(result) if wanted else ():
            if not any(one.untyped_storage() is other.untyped_storage() for other in here):
                one.untyped_storage().on_gpu = True
        return result

    def _check_mixing(self, function, arguments, hosts):
        self._check(function not in (Tensor.numpy, Tensor.__array__), "a tensor on the GPU goes to NumPy")
        if not hosts or function in MAY_MIX:
            return
        self._check(not self._capturing, f"{function} takes a host tensor during a capture")
        if function in (Tensor.__getitem__, Tensor.__setitem__):  # indices may be on the host; a slice is a copy
            indices, values = tensors_in(arguments[1]), tensors_in(arguments[2:])
            placed, rows = on_gpu(arguments[0]), [one for one in values if one.ndim and indices]
            fits = (placed or not any(map(on_gpu, indices))) and all(on_gpu(one) == placed for one in rows)
            self._check(fits, f"{function} mixes the GPU and the host")
        else:
            self._check(function is Tensor.copy_, f"{function} mixes the GPU and the host")

    def _moved(self, function, arguments, options):
        tensor, *given = arguments
        given += [options.pop(name) for name in ("device", "dtype") if name in options]
        was = wanted = on_gpu(tensor)
        dtype = None
        for one in given:
            if isinstance(one, Tensor):
                wanted, dtype = on_gpu(one), one.dtype
            elif isinstance(one, torch.dtype):
                dtype = one
            elif isinstance(one, str | torch.device):
                wanted = self._is_gpu(one)
        wanted = {Tensor.cpu: False, Tensor.cuda: True}.get(function, wanted)
        if not (was or wanted):
            return function(tensor, *given, **options)
        self._check(was == wanted or not self._capturing, "a tensor is moved during a capture")
        result = tensor.to(dtype or tensor.dtype, copy=was != wanted or options.get("copy", False))
        if wanted:
            result.untyped_storage().on_gpu = True
        return result

    def _is_gpu(self, name):
        device = torch.device(name)
        if device.type == "cuda" and (device.index or 0) in self._too_old:
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice")
        return device.type == "cuda"

    def _check(self, holds, fault):
        if not holds:
            self.faults.append(fault)
            raise RuntimeError(fault)
