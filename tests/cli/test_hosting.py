"""Renaming, and an admin's commands."""


def test_a_dataset_is_renamed_and_described(vicinal):
    vicinal("rename six seven")
    vicinal("describe seven 'Two classes'")
    assert "Two classes" in vicinal("datasets seven").stdout
    assert vicinal.json("usage")["account"] in vicinal("versions seven").stdout
    vicinal(f"jobs delete {vicinal.json('audit seven')['id']}")
    assert vicinal.json("jobs") == []


def test_an_admin_sees_a_leaver_off(vicinal, lone_server, monkeypatch):
    leaver = vicinal.json("usage")["account"]
    vicinal("admin list", 4)
    monkeypatch.setenv("VICINAL_API_KEY", lone_server.new_account(admin=True)[1])
    heirs_key = vicinal(f"admin create heir-of-{leaver}").stdout.strip()
    vicinal(f"admin quotas {leaver} --storage-bytes 1234567 --queued-jobs 5")
    vicinal(f"admin quotas {leaver} --queued-jobs default")
    vicinal(f"admin disable {leaver}")
    (listed,) = (it for it in vicinal("admin list").stdout.splitlines() if it.startswith(leaver))
    assert "disabled" in listed and "1,234,567" in listed
    assert vicinal.json(f"usage --account {leaver}")["queued_jobs"]["limit"] == 200
    assert not vicinal.json(f"admin enable {leaver}")["disabled"]
    assert "--transfer-to" in vicinal(f"admin delete {leaver} --yes", 2).stderr
    vicinal(f"admin delete {leaver} --transfer-to heir-of-{leaver}", input="y\n")
    monkeypatch.setenv("VICINAL_API_KEY", heirs_key)
    assert vicinal("classify six --row 0,0").stdout == "A\n"
