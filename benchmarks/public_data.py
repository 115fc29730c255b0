"""Three data sets of the UCI Machine Learning Repository, as docs/files.md loads them."""

import polars as pl

HEART_COLUMNS = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"


def data_sets(folder):
    """Each one's name, its rows as text, and the options of `fit` in docs/files.md."""
    sites = sorted(folder.glob("heart/*.data"))
    heart = pl.concat(
        pl.read_csv(site, has_header=False, new_columns=HEART_COLUMNS.split(","), infer_schema=False) for site in sites
    )
    yield (
        "Heart",
        heart,
        {
            "disease": "num=1,2,3,4",
            "questions": "age,sex,cp,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal",
            "cut": ["age=55", "thalach=140", "oldpeak=1,2", "ca=1"],
        },
    )
    masses = pl.read_csv(folder / "mammographic/mammographic_masses.data", infer_schema=False)
    yield "Mammographic", masses, {"disease": "Severity=1", "cut": ["BI-Rads=4,5", "Age=45,60"]}
    diabetes = pl.read_csv(folder / "diabetes/diabetes_data_upload.csv", infer_schema=False).unique(maintain_order=True)
    yield "Diabetes", diabetes, {"disease": "class=Positive", "questions": diabetes.columns[1:-1]}
