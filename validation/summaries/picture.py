"""Write docs/images/report.png: the top of a report on scikit-learn's breast cancer data."""

import io

import numpy as np
from PIL import Image
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import geinfer as gi
from validation.cells import IMAGES
from validation.summaries.browser import chromium


def main() -> None:
    X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    data = X.assign(y_true=np.where(benign, "benign", "malignant"))
    train, test = train_test_split(data, test_size=0.5, random_state=0)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(train[X.columns], train["y_true"])
    summary = gi.summarize(
        test.assign(y_prob=model.predict_proba(test[X.columns])[:, 1]),
        train=train,
        positive="malignant",
        threshold=0.5,
        metrics=["auc", "recall", "specificity", "brier"],
        require=["auc >= 0.95", "sensitivity > 92%", "no leakage"],
        name="breast cancer classifier",
    )
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 940, "height": 1000})
        page.set_content(summary.to_html())
        table = page.locator(".table").nth(1).bounding_box()
        page.set_viewport_size({"width": 940, "height": int(table["y"] + table["height"]) + 36})
        picture = Image.open(io.BytesIO(page.screenshot()))
    IMAGES.mkdir(parents=True, exist_ok=True)
    picture.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        IMAGES / "report.png", optimize=True
    )


if __name__ == "__main__":
    main()
