"""`sonictap predict TASK`."""

from .task_commands import TaskGroup

command = TaskGroup("predict", "Label recordings with a model.")
