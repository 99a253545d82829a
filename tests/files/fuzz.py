"""Coverage-guided fuzzing of the file readers: `python -m tests.files.fuzz SECONDS`.

Whatever the bytes, a reader gives a sound table or raises a `VicinalError`, and soon.
"""

import gzip
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def seeds():
    import numpy as np

    from tests.files import samples
    from vicinal.files import export

    table = samples.read(samples.CSV).table
    provenance = samples.provenance(len(table.columns))
    files = [
        samples.CSV,
        "Title\n\n" + samples.CSV.replace(",", ";").replace(".", ","),
        '"","v","kind"\n"1",NA,"a"\n"2",2,"b"\n',
        "1.5  2 a\n3\t\t4 b\n",
        samples.ARFF,
        samples.LIBSVM,
        samples.frame().write_ndjson(),
        gzip.compress(samples.CSV.encode(), mtime=0),
        samples.npy(np.eye(3)),
        samples.npz(X=np.eye(2), y=["a", "b"]),
        samples.zipped({"fruit.csv": samples.CSV}),
        "v\tw\tkind\nc\tx y\td\n\tmeta\tclass\n1\tx\ta\n?\ty\tb\n",
        *(
            book(fruit=[[*samples.NAMES, "label"], *samples.typed_rows()])
            for book in (samples.xlsx, samples.xls, samples.ods)
        ),
        samples.frame().write_ipc(None, compression="zstd").getvalue(),
        samples.frame().write_ipc_stream(None).getvalue(),
        samples.written(samples.frame().write_parquet),
        *(b"".join(export(table, kind, provenance, None, None)) for kind in ("parquet", "npz")),
    ]
    return [samples.as_bytes(file) for file in files]


def exercise(data):
    """Read the bytes in every way, and say whether they were a table."""
    import numpy as np

    from tests.files import samples
    from vicinal.errors import VicinalError
    from vicinal.files import export

    limits = samples.LIMITS.model_copy(update={"max_cells": 10**5, "max_expanded_bytes": 10**7})
    try:
        imported = samples.read(data, limits)
    except VicinalError as error:
        assert error.status < 500 and error.detail.encode()
        # These readers are ours, so a crash in one is no sign of a damaged file.
        assert not re.search("not readable as (csv|arff|libsvm)", error.detail)
        return False
    table, signature = imported.table, samples.signature_of(imported)
    assert table.values.shape == (len(table.labels.codes), len(table.columns))
    assert not np.isinf(table.values).any()
    assert imported.reading.model_dump_json()
    with suppress(VicinalError):
        samples.ask(data, signature, limits)
    exported = b"".join(export(table, "npz", samples.provenance(len(table.columns)), None, None))
    assert samples.rows_of(samples.read(exported).table) == samples.rows_of(table)
    return True


def main(seconds):
    import atheris

    # The imports above wait until here, so that the readers are instrumented as they load.
    with atheris.instrument_imports(include=["vicinal"]):
        files = seeds()
    with tempfile.TemporaryDirectory() as corpus:
        for at, data in enumerate(files):
            Path(corpus, str(at)).write_bytes(data)
        bounds = [f"-max_total_time={seconds}", "-max_len=8192", "-timeout=10"]
        findings = f"-artifact_prefix={tempfile.gettempdir()}/vicinal-fuzz-"
        atheris.Setup([sys.argv[0], corpus, findings, *bounds], exercise)
        atheris.Fuzz()


if __name__ == "__main__":
    main(int(sys.argv[1]))
