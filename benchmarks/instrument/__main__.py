import argparse

from benchmarks.instrument import chance, generated, published

PARTS = ("published", "generated", "chance")

parser = argparse.ArgumentParser(description="Measure the outcome rule against ground truth.")
parser.add_argument("--only", choices=PARTS)
parser.add_argument("--pipelines", type=int, default=200)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--errors", action="store_true", help="List each cell that was misjudged.")
asked = parser.parse_args()

for part in [asked.only] if asked.only else PARTS:
    if part == "chance":
        holds, passes = map(sum, zip(*map(chance.trial, range(20)), strict=True))
        print(
            f"chance: of 20 trials, the net interval holds zero in {holds}; {passes} pass a floor"
        )
        continue
    is_wave = part == "published"
    tally = published.measure() if is_wave else generated.measure(asked.pipelines, asked.seed)
    print(f"{part}: {tally}", dict(tally.outcomes))
    for cell in (*tally.false_all_clears, *tally.false_escapes, *tally.unknown) * asked.errors:
        print(f"  {cell.id} {cell.outcome}: {cell.reason}")
