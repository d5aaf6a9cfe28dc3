"""Ask a chat model, and watch it write its answer.

Each QUESTION is answered on its own. With none, each line of standard input is a turn of one
conversation. smollm2 is small: it writes fluent English, is often wrong, and knows little Korean.
"""

import sys
from itertools import chain
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.support.conversation import LENGTH
from common.language.commands import add_writing_flags, print_stream, writing_options
from common.output.printing import notice
from common.scripts.cli import run_script, script_parser
from common.scripts.lines import input_batches


def main(argv: list[str] | None = None) -> None:
    """Print the answer to each question, and nothing else."""
    example = 'python ch_transformer/chat.py smollm2 "Why is the sky blue?"'
    parser = script_parser(__doc__, example, saves=False)
    add = parser.add_argument
    add("model", help="smollm2, a run of fine_tune.py, or a folder saved by transformers")
    add("questions", nargs="*", default=[], metavar="question", help="(default: standard input)")
    add("--system", metavar="TEXT", help="the first turn, which says who the assistant is")
    add_writing_flags(parser, length=LENGTH, greedy=True)
    args = parser.parse_intermixed_args(argv)

    options = writing_options(args)
    writer = GPTWriter.load(args.model)
    conversation = writer.conversation(args.system)
    refused = 0
    lines = chain.from_iterable(input_batches(args.questions, args.encoding))
    for question in filter(str.strip, lines):
        if args.questions:
            conversation = writer.conversation(args.system)
        try:
            if not print_stream(conversation.stream(question, **options)):
                return
        except ValueError as error:  # such as a question that is too long. The others may do
            refused += 1
            notice(f"No answer: {error}")
            print()
        if conversation.was_cut:
            notice("The answer was cut short. --length allows more tokens, within the context.")
    if refused:
        sys.exit(1)


if __name__ == "__main__":
    run_script(main)
