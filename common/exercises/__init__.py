"""Every layer as homework that marks itself. `python -m common.exercises` lists them."""

from common.exercises.catalog import EXERCISES
from common.exercises.handouts import write_exercise
from common.exercises.marking import mark_class
from common.exercises.submissions import mark_file, mark_folder

__all__ = ["EXERCISES", "mark_class", "mark_file", "mark_folder", "write_exercise"]
