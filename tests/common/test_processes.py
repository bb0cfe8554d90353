import asyncio
import subprocess
import sys

import psutil

from common.processes import tethered
from tests.support.basics import wait_for

SPAWNS_A_GRANDCHILD = ["sh", "-c", "sleep 600 & echo $!; wait"]


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_leaving_the_block_ends_the_whole_group():
    async with tethered(SPAWNS_A_GRANDCHILD, stdout=asyncio.subprocess.PIPE) as process:
        grandchild = int(await process.stdout.readline())
    assert wait_for(lambda: has_ended(grandchild))


def test_the_group_ends_when_we_are_killed():
    program = f"""
import asyncio
from common.processes import tethered
async def main():
    async with tethered({SPAWNS_A_GRANDCHILD}, stdout=-1) as process:
        print(int(await process.stdout.readline()), flush=True)
        await process.wait()
asyncio.run(main())"""
    with subprocess.Popen([sys.executable, "-I", "-c", program], stdout=subprocess.PIPE) as parent:
        grandchild = int(parent.stdout.readline())
        parent.kill()
    assert wait_for(lambda: has_ended(grandchild))


async def test_leaving_the_block_does_not_wait_for_unread_output():
    async with tethered(["yes"], stdout=asyncio.subprocess.PIPE) as process:
        assert await process.stdout.readline() == b"y\n"
    assert process.returncode is not None
