"""Small fully connected networks, and their optimiser."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

torch.set_num_threads(1)  # The networks are tiny; threads would only fight.

HIDDEN = (64, 64)


class Network:
    """ReLU layers as bare tensors: at this size, nn.Module's bookkeeping outweighs the sums."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters = parameters
        *self._hidden, self._output = zip(parameters[::2], parameters[1::2], strict=True)

    @classmethod
    def random(cls, inputs: int, outputs: int, seed: int) -> "Network":
        generator = torch.Generator().manual_seed(seed)
        parameters = []
        for fan_in, fan_out in pairwise((inputs, *HIDDEN, outputs)):
            bound = fan_in**-0.5  # As nn.Linear does.
            for shape in ((fan_out, fan_in), (fan_out,)):
                parameters.append(torch.empty(shape).uniform_(-bound, bound, generator=generator))
        return cls(parameters)

    def __call__(self, inputs: Tensor) -> Tensor:
        for weight, bias in self._hidden:
            inputs = functional.linear(inputs, weight, bias).relu_()
        return functional.linear(inputs, *self._output)

    def copy(self) -> "Network":
        return Network([parameter.detach().clone() for parameter in self.parameters])


class Adam:
    """torch.optim's functional Adam. Its class would import the compiler, for 2 s and 150 MB."""

    def __init__(
        self, parameters: list[Tensor], learning_rate: float, moments: list[Tensor] | None = None
    ) -> None:
        """With another's `moments`, it goes on from where that one was."""
        self._parameters = [parameter.requires_grad_() for parameter in parameters]
        self._learning_rate = learning_rate
        self.moments = moments or [
            *map(torch.zeros_like, 2 * parameters),
            *(torch.zeros(()) for _ in parameters),
        ]
        n, moments = len(parameters), self.moments
        self._means, self._squares, self._steps = moments[:n], moments[n : 2 * n], moments[2 * n :]

    def minimize(self, loss: Tensor, decay: float = 0.0, decayed: int = 0) -> None:
        """The loss also has `decay` times the squares of the first `decayed` parameters."""
        gradients = list(torch.autograd.grad(loss, self._parameters))
        # The averages for unused units decay into denormal numbers, which are many times slower.
        torch.set_flush_denormal(True)
        with torch.no_grad():
            for gradient, parameter in zip(gradients[:decayed], self._parameters, strict=False):
                gradient.add_(parameter, alpha=2 * decay)
            adam(
                self._parameters, gradients, self._means, self._squares, [], self._steps,
                fused=True, lr=self._learning_rate, beta1=0.9, beta2=0.999, weight_decay=0.0,
                eps=1e-8, amsgrad=False, maximize=False,
            )  # fmt: skip
        torch.set_flush_denormal(False)
