"""The first run: say that kernels are being compiled, and share that work with a second process.

Numba compiles on one thread. So while an analysis compiles its first kernels, this module, run as a program, puts
those that it will need later in the cache. With the argument "app" it compiles all that the app needs.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any


@contextmanager
def compiling(ahead: bool = False) -> Iterator[None]:
    """Say so, once, if any kernel has to be compiled. From then on a spare CPU may compile `ahead`."""
    from numba.core import event

    from covey.cli.terminal import show_compiling
    from covey.engine.threads import usable_cpus

    class FirstCompile(event.Listener):
        seen = False

        def on_start(self, _: Any) -> None:
            if not self.seen:
                self.seen = True
                show_compiling()
                if ahead and usable_cpus() > 1:
                    with suppress(OSError):  # the analysis compiles whatever it does not find
                        stack.enter_context(second_process())

        def on_end(self, _: Any) -> None:
            pass

    with ExitStack() as stack, event.install_listener("numba:compile", FirstCompile()):
        yield


@contextmanager
def second_process(*arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    """This module as a program, for as long as the block lasts."""
    nowhere = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __spec__.name, *arguments]
    with subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere) as process:
        try:
            yield process
        finally:
            process.kill()


def compile_ahead() -> None:
    """Run the later steps of a default analysis on made-up rows, in the order in which it comes to them."""
    import numpy as np

    from covey.cluster.genie import genie_cuts
    from covey.cluster.kmeans import kmeans
    from covey.cluster.latent import EM
    from covey.cluster.leiden import leiden
    from covey.distances.space import Space
    from covey.distances.spanning import spanning_tree
    from covey.selection.vote import vote

    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    tree = spanning_tree(Space(X))
    em = EM(np.c_[X, rng.integers(3, size=len(X))], ["continuous"] * 3 + ["ordinal"])
    em.run([em.from_random(2, rng)], max_iter=2)
    leiden(Space(X))
    kmeans(X, 4)
    vote(X, dict(zip((2, 3), genie_cuts(tree, [2, 3]), strict=True)), sample_size=300)


if __name__ == "__main__" and sys.argv[1:] == ["app"]:
    from covey.app.examples import rehearse

    with compiling(ahead=True):
        rehearse()
elif __name__ == "__main__":
    compile_ahead()
