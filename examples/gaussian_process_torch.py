"""Fits a Gaussian process's length, size and noise by the gradient of its likelihood, in PyTorch.

python gaussian_process_torch.py [POINTS]
"""

import sys

import torch

import lapilli as lp


def covariance(distances: torch.Tensor, parameters: torch.Tensor) -> torch.Tensor:
    """Matérn 3/2 plus noise."""
    length, size, noise = parameters
    r = 3**0.5 * distances / length
    return size**2 * (1 + r) * torch.exp(-r) + noise**2 * (distances == 0)


def negative_log_likelihood(k: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    l = lp.cholesky(k)
    z = lp.solve_triangular(l, y, lower=True)
    return z @ z / 2 + l.diagonal().log().sum()


def main(count: int) -> None:
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    points = torch.rand(count, 2)
    distances = (points[:, None] - points).norm(dim=-1)
    truth = torch.tensor([0.1, 1.0, 0.1])
    y = lp.cholesky(covariance(distances, truth)) @ torch.randn(count)

    logarithms = torch.zeros(3, requires_grad=True)
    optimiser = torch.optim.LBFGS([logarithms], max_iter=40, line_search_fn="strong_wolfe")

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        loss = negative_log_likelihood(covariance(distances, logarithms.exp()), y) / count
        loss.backward()
        return loss

    optimiser.step(step)
    for name, found, true in zip(("length", "size", "noise"), logarithms.exp(), truth, strict=True):
        print(f"{name} {found.item():.3f}, truly {true.item():.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 4000)
