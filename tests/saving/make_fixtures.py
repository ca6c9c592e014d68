"""Write a model file of each kind, with its answers, to the folder `version<N>`.

Run it once for each new version of the format, as `python -m saving.make_fixtures version<N>` in
tests/. Files that a release has written are never made again: they prove that old files open.
"""

import json
import sys
from pathlib import Path

from saving.models import KINDS, fitted, lasting_answers

if __name__ == "__main__":
    folder = Path(__file__).parent / sys.argv[1]
    folder.mkdir(exist_ok=True)
    for kind in KINDS:
        fitted(kind).save(folder / f"{kind}.bagrs")
        answers = json.dumps(lasting_answers(fitted(kind)))
        (folder / f"{kind}.json").write_text(answers + "\n", encoding="utf-8")
