"""Small jobs in a fresh container, where nothing is compiled yet."""

from pathlib import Path

from benchmarks.data import data_folder
from benchmarks.harness import TALLYGRAM, Contender, Race


def cold_bleu(work: Path) -> Race:
    sides = {}
    for name in ("refA", "ONLINE-B"):
        source = next((data_folder() / "wmt23/en-de").rglob(f"{name}.txt"))
        lines = source.read_text(encoding="utf-8").splitlines(keepends=True)
        sides[name] = work / f"{name}-200.txt"
        sides[name].write_text("".join(lines[:200]), encoding="utf-8")
    gold, pred = sides.values()
    fresh = ["env", "-u", "NUMBA_CACHE_DIR", f"TALLYGRAM_CACHE={work / 'fresh'}"]
    peer = [Path(TALLYGRAM[0]).with_name("sacrebleu"), gold, "-i", pred, "-m", "bleu"]
    contenders = []
    for metric in ("bleu", "rouge"):
        command = [*TALLYGRAM, "eval", "text", "--gold", gold, "--pred", pred, "--metrics", metric]
        contenders.append(Contender(f"{metric}, fresh", [*fresh, *command], [work / "fresh"]))
        contenders.append(Contender(f"{metric}, warm", command))
    return Race("200 paragraphs of WMT23", [*contenders, Contender("sacrebleu", peer)])
