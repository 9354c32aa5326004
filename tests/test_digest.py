from valcard.digest import source_digest


def test_a_folders_digest_follows_its_contents_and_not_its_litter(tmp_path):
    (tmp_path / "table.csv").write_text("1")
    before = source_digest([tmp_path])
    (tmp_path / "__pycache__").mkdir()
    for litter in ("__pycache__/a.pyc", ".a.py.swp", "a.py~"):
        (tmp_path / litter).write_text("x")
    assert source_digest([tmp_path]) == before
    (tmp_path / "table.csv").write_text("2")
    assert source_digest([tmp_path]) != before
