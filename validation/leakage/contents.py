"""The study of text and images: planted questions, a streamed corpus, and real photographs."""

import io
import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import geinfer as gi
from validation.cells import REAL_DATA, generator_for, table
from validation.timing import peak_gb

PLANTED = 100
_WIDEST = 2048
_MOST_COPIED = 200
INSTRUCTION = (
    "Read the following problem with care, think it through one step at a time, and then give "
    "your final answer. "
)
BACKGROUNDS = Path("/usr/share/backgrounds")
SCIKIT_IMAGE = (
    "astronaut.png brick.png camera.png chelsea.png coffee.png coins.png grass.png gravel.png "
    "hubble_deep_field.jpg ihc.png moon.png motorcycle_left.png retina.jpg rocket.jpg"
)


def _questions(rows):
    return rows[["question"]]


def _answered(rows):
    return pd.DataFrame({"question": rows["question"] + "\n" + rows["answer"]})


def _instructed(rows):
    return INSTRUCTION + _questions(rows)


def _chats(rows):
    roles = ("system", "user", "assistant")
    turns = zip([INSTRUCTION] * len(rows), rows["question"], rows["answer"], strict=True)
    chats = [[{"role": r, "content": c} for r, c in zip(roles, t, strict=True)] for t in turns]
    return pd.DataFrame({"messages": chats})


# How the training rows and the test rows are written.
FORMS = {
    "as published": (lambda rows: rows, lambda rows: rows),
    "answer appended in the test set": (_questions, _answered),
    "answer appended in training": (_answered, _questions),
    "instruction before the test questions": (_questions, _instructed),
    "instruction before both": (_instructed, _instructed),
    "answer in training, instruction in the test set": (_answered, _instructed),
    "chat messages in training": (_chats, _questions),
    "chat messages in both": (_chats, _chats),
}


def gsm8k(form, folder=REAL_DATA):
    """Training questions planted before the official test set."""
    train, test = (gi.read(folder / "gsm8k" / f"{part}.jsonl") for part in ("train", "test"))
    planted = train.take(generator_for(form, 0).choice(len(train), PLANTED, replace=False))
    as_train, as_test = FORMS[form]
    result = gi.audit(as_train(train), as_test(pd.concat([planted, test], ignore_index=True)))
    rows = result.flagged["test_row"]
    found = int((rows < PLANTED).sum())
    return {"found": found, "flagged": len(rows) - found, "of": len(test)}


def made_up_texts(rng, n, length):
    """Words drawn independently by Zipf's law."""
    words = np.array(["".join(row) for row in rng.choice(list("abcdefghijklmnop"), (50_000, 5))])
    drawn = (len(words) ** rng.random((n, length))).astype(int) - 1
    return [" ".join(row) for row in words.astype(object)[drawn].tolist()]


def scaling():
    """Seconds for texts of 500 words, a fifth of them in the test set."""
    seconds = {}
    for n in (100, 2000, 20_000):
        rows = pd.DataFrame({"text": made_up_texts(generator_for("scaling", 0), n, 500)})
        start = time.process_time()
        gi.audit(rows[: n * 4 // 5], rows[n * 4 // 5 :])
        seconds[str(n)] = time.process_time() - start
    return {n: value for n, value in seconds.items() if n != "100"}


def stream(megabytes=1000):
    """JSON Lines against 10,000 questions of 45 words, of which the corpus holds the first 100."""
    rng = generator_for("stream", 0)
    questions, *sentences = np.split(np.array(made_up_texts(rng, 210_000, 45), object), [10_000])
    with tempfile.TemporaryDirectory() as folder:
        for shard in range(PLANTED):
            pages = rng.choice(sentences[0], (megabytes * 10**6 // PLANTED // 2700 + 1, 10))
            pages[7, 3] = questions[shard]
            lines = (json.dumps({"text": ". ".join(page)}) for page in pages)
            Path(folder, f"part-{shard}.jsonl").write_text("\n".join(lines))
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return {"bytes": size} | pool.submit(_streamed, folder, questions.tolist()).result()


def _streamed(folder, questions):
    start = time.process_time()
    flagged = gi.audit(folder, {"question": questions}).flagged
    right = flagged["train_file"] == [f"part-{row}.jsonl" for row in flagged["test_row"]]
    right &= flagged["train_record"] == 8
    return {
        "found": int(right.sum()),
        "flagged": int((~right).sum()),
        "seconds": time.process_time() - start,
        "memory": peak_gb(),
    }


def photographs(files, side):
    """Tiles of the photographs that don't overlap."""
    from PIL import Image

    for file in files:
        with Image.open(file) as whole:
            image = whole.convert("RGB")
        image.thumbnail((_WIDEST, _WIDEST))
        for x in range(0, image.width - side + 1, side):
            for y in range(0, image.height - side + 1, side):
                yield image.crop((x, y, x + side, y + side))


def saved(image, format="PNG", scale=1, **options):
    """The bytes of the image's file."""
    file = io.BytesIO()
    image.resize([round(side * scale) for side in image.size]).save(file, format, **options)
    return file.getvalue()


ALTERATIONS = {
    "JPEG at quality 75": partial(saved, format="JPEG"),
    "JPEG at quality 40": partial(saved, format="JPEG", quality=40),
    "WebP": partial(saved, format="WEBP", method=0),
    "half the size": partial(saved, format="BMP", scale=0.5),
    "enlarged by half, as JPEG": partial(saved, format="JPEG", scale=1.5),
    "half the size, as JPEG": partial(saved, format="JPEG", scale=0.5),
}


def images(files, side):
    """Half of the tiles train. The test set has the others, and altered copies of training's."""
    tiles, rng = list(photographs(files, side)), generator_for("images", 0)
    order = rng.permutation(len(tiles))
    train = pd.DataFrame({"image": [saved(tiles[at], "BMP") for at in order[::2]]})
    others = pd.DataFrame({"image": [saved(tiles[at], "BMP") for at in order[1::2]]})
    originals = order[::2][:_MOST_COPIED]
    found = {}
    for name, alter in ALTERATIONS.items():
        copies = pd.DataFrame({"image": [alter(tiles[at]) for at in originals]})
        flagged = gi.audit(train, copies).flagged
        found[name] = float((flagged["test_row"] == flagged["train_row"]).sum() / len(copies))
    return {"found": found, "flagged": len(gi.audit(train, others).flagged), "of": len(others)}


def bundled_photographs():
    """Those that scikit-image and scikit-learn install."""
    own, theirs = (Path(find_spec(name).origin).parent for name in ("skimage", "sklearn"))
    scenes = sorted((theirs / "datasets" / "images").glob("*.jpg"))
    return [own / "data" / name for name in SCIKIT_IMAGE.split()] + scenes


def cells():
    found = {f"GSM8K: {form}": partial(gsm8k, form) for form in FORMS if REAL_DATA.is_dir()}
    found |= {"timing: long texts": scaling, "timing: streamed text": stream}
    if find_spec("imagehash") and find_spec("skimage"):
        found["images: scikit-image and scikit-learn"] = partial(images, bundled_photographs(), 128)
    if find_spec("imagehash") and (files := sorted(BACKGROUNDS.glob("*_by_*.jpg"))):
        found["images: lomiri-wallpapers-16.04"] = partial(images, files, 384)
    return found


def _gsm8k_parts(results):
    rows = [
        (form.capitalize(), cell["found"], f"{cell['flagged']} of {cell['of']:,}")
        for form in FORMS
        if (cell := results.get(f"GSM8K: {form}"))
    ]
    text = (
        f"GSM8K (Cobbe et al. 2021) is a set of word problems. {PLANTED} of its training questions "
        "were added to its official test set, and the two sets were then written in several ways. "
        "The instruction is a sentence of 20 words."
    )
    headers = ("How the sets are written", "Planted questions found", "Official test rows flagged")
    return ("## Text", text, table(headers, rows)) if rows else ()


def _image_parts(results):
    prefix = "images: "
    sets = {n.removeprefix(prefix): each for n, each in results.items() if n.startswith(prefix)}
    rows = [
        (name[0].upper() + name[1:], *(f"{each['found'][name]:.1%}" for each in sets.values()))
        for name in ALTERATIONS
    ]
    others = (f"{each['flagged']} of {each['of']}" for each in sets.values())
    text = (
        "Photographs were cut into tiles that don't overlap, and some tiles are almost blank. Half "
        "of the tiles were the training set. The table gives the share of them that the audit "
        "found again after each alteration, and how many of the other half it wrongly flagged. "
        "The thresholds were chosen on the photographs of scikit-image and scikit-learn, and on "
        "Debian's mate-backgrounds. Debian's lomiri-wallpapers-16.04 took no part in that choice."
    )
    rows.append(("Other tiles flagged", *others))
    return ("## Images", text, table(("Alteration", *sets), rows)) if sets else ()


def sections(results):
    """The page's parts on text and images."""
    return *_gsm8k_parts(results), *_image_parts(results)


def cost_of_text(results):
    """The page's paragraph on the time that text takes."""
    streamed, long = results["timing: streamed text"], results["timing: long texts"]
    return (
        f"An audit of 2,000 made-up texts of 500 words took {long['2000']:.1f} s, and one of "
        f"20,000 took {long['20000']:.1f} s. Searching {streamed['bytes'] / 1e9:.1f} GB of JSON "
        f"Lines on disk for 10,000 questions took {streamed['seconds']:.0f} s and "
        f"{streamed['memory']:.1f} GB of memory. That search named the file and line of "
        f"{streamed['found']} of the {PLANTED} planted questions, and flagged "
        f"{streamed['flagged']} others."
    )
