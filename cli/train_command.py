"""`sonictap train TASK`."""

from .task_commands import TaskGroup

command = TaskGroup("train", "Train a model on twin data or your own.")
