"""`sonictap evaluate TASK`."""

from .task_commands import TaskGroup

command = TaskGroup("evaluate", "Score a model on fresh twin data or your own.")
