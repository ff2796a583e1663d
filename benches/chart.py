"""The chart of the performance page, from the times of a run."""

import matplotlib.figure

from benches.workloads import SIZES

TITLES = {
    "real": "Real calls",
    "small": "Small call",
    "order": "Order",
    "bulk": "200 records",
    "file": "File contents",
}
SHOWN = [
    "toolwire",
    "msgspec to Structs",
    "msgspec to dicts",
    "orjson.loads, no validation",
    "orjson + jsonschema-rs",
    "Pydantic",
]


def save_chart(times, path):
    figure = matplotlib.figure.Figure(figsize=(10, 2.7), layout="constrained")
    figure.suptitle(
        "Time to read and validate a call, as a multiple of toolwire's (shorter is better)",
        fontsize=11,
    )
    for axes, size in zip(
        figure.subplots(1, len(SIZES), sharex=True, sharey=True), SIZES, strict=True
    ):
        group = times[f"text, {size}"]
        ratios = [group[name] / group["toolwire"] for name in SHOWN]
        bars = axes.barh(
            SHOWN, ratios, color=["#0969da" if name == "toolwire" else "#afb8c1" for name in SHOWN]
        )
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.set_title(f"{TITLES[size]}: {group['toolwire'] * 1e6:.2g} µs", fontsize=10, loc="left")
        axes.set(xticks=[], ylim=(len(SHOWN) - 0.5, -0.5), xmargin=0.25)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "toolwire"}):
        figure.savefig(path, metadata={"Date": None})
