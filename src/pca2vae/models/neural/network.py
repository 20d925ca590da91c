"""An encoder and a decoder, and the paper's dense ones."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pca2vae.models.likelihoods import Gaussian, Likelihood, Table
from pca2vae.models.neural.losses import mean_squared_error, squared_error
from pca2vae.training.network import Terms, Trainable

BATCH_NORMS = ("before", "after", "none")  # where BatchNorm stands, relative to the ReLU


class Network(Trainable):
    """A subclass writes its whole ``loss``. One that only adds to the mean squared error may
    write ``penalty`` alone, and set ``weight``."""

    encoder: nn.Module
    decoder: nn.Module
    weight: float = 0.0

    def __init__(self, likelihood: Likelihood | None = None) -> None:
        super().__init__()
        self.likelihood = likelihood or Gaussian()

    def encode(self, x: Tensor) -> Tensor:
        return self.encoder(self.visible(x)).to(x.dtype)

    def visible(self, x: Tensor) -> Tensor:
        """A gap in a table shows the encoder 0, which is its column's mean."""
        return x.nan_to_num() if isinstance(self.likelihood, Table) else x

    def output(self, z: Tensor) -> Tensor:
        """What the likelihood is given."""
        return self.decoder(z)

    def decode(self, z: Tensor) -> Tensor:
        """The mean of p(x|z)."""
        return self.likelihood.mean(self.output(z))

    def score(self, x: Tensor, *noise: Tensor) -> Tensor:
        return squared_error(self.decode(self.encode(x)), x)

    def loss(self, x: Tensor, *noise: Tensor) -> Terms:
        error, penalty = self(self.visible(x), *noise)
        return Terms(error + self.weight * penalty, reconstruction=error, penalty=penalty)

    def forward(self, x: Tensor, *noise: Tensor) -> tuple[Tensor, Tensor]:
        z = self.encode(x)
        return mean_squared_error(self.decode(z), x), self.penalty(x, z, *noise)

    def penalty(self, x: Tensor, z: Tensor, *noise: Tensor) -> Tensor:
        return z.new_zeros(())


class DenseNetwork(Network):
    """features -> hidden -> k, and its mirror (section 6). ``on_code`` ends the encoder."""

    encoder: nn.Sequential

    def __init__(
        self,
        features: int,
        k: int,
        hidden: Sequence[int],
        batch_norm: str,
        on_code: Sequence[nn.Module] = (),
        likelihood: Likelihood | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__(likelihood)
        self.features, self.k = features, k

        def stack(*widths: int) -> list[nn.Module]:
            """Linear-BatchNorm-ReLU from each width to the next, and Linear alone to the last."""
            layers: list[nn.Module] = []
            for inputs, outputs in pairwise(widths[:-1]):
                norm, relu = nn.BatchNorm1d(outputs), nn.ReLU()
                rest = {"before": (norm, relu), "after": (relu, norm), "none": (relu,)}
                layers += [
                    nn.Linear(inputs, outputs),
                    *rest[batch_norm],
                    *[Dropout(dropout)] * bool(dropout),
                ]
            return [*layers, nn.Linear(widths[-2], widths[-1])]

        self.encoder = nn.Sequential(*stack(features, *hidden, k), *on_code)
        self.decoder = nn.Sequential(*stack(k, *reversed(hidden), features))


class Dropout(nn.Module):
    """``nn.Dropout`` on the fit's own random stream, which the loop hands it."""

    generator: torch.Generator | None = None

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        kept = torch.rand(x.shape, generator=self.generator, device=x.device) >= self.share
        return x * kept / (1 - self.share)


def normal(generator: torch.Generator, *shape: int) -> Tensor:
    return torch.randn(shape, generator=generator, device=generator.device)
