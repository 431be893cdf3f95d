"""Sessions for asyncio."""

import asyncio
import contextvars
import inspect

import anyio
import pytest

from hermes_core import (
    AsyncJobs,
    AsyncSession,
    InputError,
    Session,
    SessionJobs,
    open_async_session,
    open_session,
)
from tests.support.processes import alive

caller = contextvars.ContextVar("caller", default="nobody")


@pytest.mark.parametrize(("blocking", "awaited"), [(Session, AsyncSession), (SessionJobs, AsyncJobs)])
def test_every_member_is_there_and_awaitable(blocking, awaited):
    for name, member in inspect.getmembers(blocking):
        if name == "fork":  # as with open_async_session, `async with` takes it too
            assert inspect.isawaitable(open_async_session().fork())
        elif not name.startswith("_") and name != "arun":
            assert isinstance(member, property) or inspect.iscoroutinefunction(getattr(awaited, name)), name
            assert hasattr(awaited, name)


def test_commands_keep_their_order_and_the_rest_runs_beside_them():
    async def main():
        async with open_async_session() as session:
            await asyncio.gather(*(session.run(f"order+={number}") for number in range(10)))
            waiting = asyncio.create_task(session.run("until [ -e go ]; do sleep 0.02; done; echo $order"))
            job = await session.jobs.start("echo job")
            assert (await session.jobs.wait(job.id)).exit_code == 0
            assert (await session.exec(["echo", "a"])).stdout == b"a\n"
            await session.write_file("go", "")
            assert (await waiting).output == "0123456789\n"
        assert session.closed

    asyncio.run(main())


def test_cancelling_a_task_stops_its_call_and_no_other(machine):
    async def main():
        session = await open_async_session()
        job = await session.jobs.start("sleep 60")
        other = asyncio.create_task(session.exec("until [ -e go ]; do sleep 0.02; done"))
        script = "sh -c 'echo $$ >pid; exec sleep 60'"
        for call in (session.run, session.exec):
            task = asyncio.create_task(call(script))
            await session.exec("until [ -s pid ]; do sleep 0.02; done")
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            pid = int((await session.exec("cat pid; rm pid")).stdout)
            assert not alive(pid)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(session.jobs.wait(job.id), 0.1)
        await session.write_file("go", "")
        assert (await other).exit_code == 0 and not session.busy
        await session.close()

    asyncio.run(main())


def test_callbacks_may_be_async_and_see_the_callers_context():
    seen = []

    async def approve(request):
        seen.append(("approve", caller.get()))
        return True

    async def listen(text):
        await asyncio.sleep(0)
        seen.append((text, caller.get()))

    async def main():
        async with open_async_session(approve=approve) as session:
            caller.set("me")
            await session.run("rm -rf nosuch; printf async", on_output=listen)
            await session.run("printf plain", on_output=lambda text: seen.append((text, caller.get())))
        with open_session() as session:
            await session.arun("printf arun", on_output=lambda text: seen.append((text, caller.get())))

    asyncio.run(main())
    assert seen == [(what, "me") for what in ("approve", "async", "plain", "arun")]


def test_an_async_callback_that_uses_its_own_shell_gets_an_error():
    async def main():
        async with open_async_session() as session:

            async def again(text):
                await session.run("true")

            with pytest.raises(InputError, match="callback"):
                await session.run("echo a", on_output=again)
            assert (await session.run("echo b")).output == "b\n"

    asyncio.run(main())


def test_a_session_that_was_not_awaited_says_so():
    with pytest.raises(InputError, match="not open yet"):
        open_async_session().cwd  # noqa: B018


def test_a_task_that_is_cancelled_again_and_again_still_waits_for_its_command_to_stop():
    async def main():
        async with open_async_session() as session:
            with anyio.move_on_after(0.3):
                await session.run("sleep 60")
            assert not session.busy

    asyncio.run(main())
