"""What forks must do on every backend that has them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack


def eight_forks_diverge(session):
    assert (
        session.run("mkdir ~/project && cd ~/project && echo base >shared && export STAGE=ready").exit_code
        == 0
    )

    def diverge(number):
        script = f'echo {number} >>shared; touch own-{number}; export STAGE="$STAGE {number}"'
        assert forks[number].run(script).exit_code == 0

    look = 'echo $STAGE $(cat shared) $(ls) "${PWD#$HOME}"'
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        forks = [stack.enter_context(session.fork()) for _ in range(8)]
        session.run("touch later")
        list(pool.map(diverge, range(8)))
        assert [fork.run(look).output for fork in forks] == [
            f"ready {n} base {n} own-{n} shared /project\n" for n in range(8)
        ]
        list(pool.map(lambda fork: fork.close(), forks))
    assert session.run(look).output == "ready base later shared /project\n"
