"""Runs a DAG's shell commands in dependency order, with fakes of the two Airflow classes that it uses."""

import graphlib
import os
import runpy
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

upstream_tasks = {}


class BashOperator:
    def __init__(self, *, task_id, bash_command, env, append_env=False):
        self.command = bash_command
        self.env = {**os.environ, **env} if append_env else env
        upstream_tasks[self] = []

    def __rshift__(self, other):
        upstream_tasks[other].append(self)


sys.modules["airflow.sdk"] = SimpleNamespace(DAG=lambda **settings: nullcontext())
sys.modules["airflow.providers.standard.operators.bash"] = SimpleNamespace(BashOperator=BashOperator)
runpy.run_path(sys.argv[1])
for task in graphlib.TopologicalSorter(upstream_tasks).static_order():
    subprocess.run(["bash", "-c", task.command], env=task.env, check=True)
