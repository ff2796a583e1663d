"""A module that owns its connection works from any thread, event loop or forked child."""

import subprocess
import sys

import pytest

SERVER = """
import asyncio, toolwire

arrived, released = asyncio.Event(), asyncio.Event()

async def first():
    await arrived.wait()
    return "first"

async def second():
    arrived.set()
    await released.wait()
    return "second"

async def release():
    released.set()
    return "released"

toolbox = toolwire.create_llm_tools([first, second, release])
"""
START = """
import asyncio, os, sys, threading, toolwire
from mcp import StdioServerParameters
from toolwire.integrations.mcp import mcp_module

arguments = ["-m", "toolwire", "serve", "server:toolbox"]
server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
opening = mcp_module(server, timeout=30)
"""
THREADS = """
module = asyncio.run(opening)
begun = threading.Event()

async def brief():
    asyncio.get_running_loop().call_later(0.05, begun.set)
    await module.first()

one = threading.Thread(target=asyncio.run, args=[brief()])
other = threading.Thread(target=lambda: print(asyncio.run(module.second())))
one.start()
begun.wait()
other.start()
one.join()
asyncio.run(module.release())
other.join()
"""
IDLE_LOOP_AND_FORK = """
loop = asyncio.new_event_loop()
tool = toolwire.create_llm_tools([loop.run_until_complete(opening)])["release"]
print(tool.execute_sync(), flush=True)
if os.fork() == 0:
    print(tool.execute_sync(), flush=True)
    os._exit(0)
os.wait()
print(tool.execute_sync(), flush=True)
os._exit(0)
"""


def printed_by(code, folder):
    (folder / "server.py").write_text(SERVER)
    return subprocess.check_output([sys.executable, "-c", START + code], cwd=folder, text=True)


def test_a_loop_that_ends_does_not_cut_the_call_of_another(tmp_path):
    assert printed_by(THREADS, tmp_path).split() == ["second"]


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_no_call_waits_for_a_loop_that_nothing_runs(tmp_path):
    assert printed_by(IDLE_LOOP_AND_FORK, tmp_path).split() == ["released"] * 3
