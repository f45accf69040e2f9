"""The Shampoo optimiser (Gupta, Koren and Singer, 2018) under `jax.jit`, beside gradient descent.

python shampoo_jax.py [ORDER]

Both fit the weights of a linear layer whose inputs and outputs are badly scaled.
"""

import sys

import jax
import jax.numpy as jnp

import lapilli as lp

STEPS = 100

State = tuple[jax.Array, jax.Array]


def inverse_fourth_roots(statistics: jax.Array) -> jax.Array:
    w, v = lp.eigh(statistics)
    return (v * jnp.maximum(w, 1e-6 * w[..., -1:])[..., None, :] ** -0.25) @ v.mT


def main(n: int) -> None:
    left, right, target = jax.random.normal(jax.random.key(0), (3, n, n)) / n**0.5
    scales = jnp.logspace(0, -1, n)
    left, right = scales[:, None] * lp.qr(left).Q, lp.qr(right).Q * scales

    def loss(weights: jax.Array) -> jax.Array:
        return jnp.sum((left @ (weights - target) @ right) ** 2)

    @jax.jit
    def shampoo(state: State) -> State:
        weights, statistics = state
        g = jax.grad(loss)(weights)
        statistics += jnp.stack([g @ g.T, g.T @ g])
        before, after = inverse_fourth_roots(statistics)
        return weights - 0.5 * before @ g @ after, statistics

    start = descent = jnp.zeros((n, n))
    state = start, jnp.zeros((2, n, n))
    for _ in range(STEPS):
        state = shampoo(state)
        descent -= 0.5 * jax.grad(loss)(descent)
    for name, weights in (("Shampoo", state[0]), ("gradient descent", descent)):
        print(f"{name} leaves {loss(weights) / loss(start):.1e} of the loss")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 512)
