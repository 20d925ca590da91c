"""The errors that Tharwat and Eid print, kept as text because the number of digits matters."""

# TABLES[table][model][K] is the training MSE.
TABLES = {
    "table1": {
        "pca": {2: "0.5932", 3: "0.5476"},
        "ae": {2: "0.3214", 3: "0.2748"},
        "vae": {2: "0.4123", 3: "0.3587"},
    },
    "table2": {
        "pca": {2: "0.60", 5: "0.45", 10: "0.33", 100: "0.06"},
        "ae": {2: "0.43", 5: "0.25", 10: "0.20", 100: "0.02"},
        "vae": {2: "0.34", 5: "0.10", 10: "0.06", 100: "0.04"},
    },
}


def printed_mse(table: str, model: str, k: int) -> str | None:
    """The MSE in one cell of the paper, or None if the paper has no such cell."""
    return TABLES.get(table, {}).get(model, {}).get(k)
