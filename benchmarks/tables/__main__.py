from benchmarks.tables import PAGES, with_tables

for path in PAGES:
    path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
