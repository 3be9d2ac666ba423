from tests.support.model_server import KEY


def statuses(done):
    return {finding["subject"]: finding["status"] for finding in done.json}


def test_with_no_key_there_is_nothing_wrong(cli):
    done = cli("doctor", "--json")
    assert (done.code, statuses(done)["keys"], statuses(done)["runs"]) == (0, "note", "ok")


def test_a_working_endpoint_passes_and_a_dead_one_is_a_problem(cli, model_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    done = cli("doctor", "--json")
    assert (statuses(done)["openai"], statuses(done)["anthropic"]) == ("ok", "problem")
    assert done.code == 2
    assert KEY not in done.out
    assert [call.path for call in model_server.calls] == ["/v1/models"]


def test_a_suites_missing_key_is_named(cli, tmp_path):
    cli("init", tmp_path / "evals")
    with (tmp_path / "evals" / "suite.toml").open("a") as suite:
        suite.write('[models.new]\nid = "openai:x"\napi_key_env = "STAGING_KEY"\n')
    done = cli("doctor", tmp_path / "evals")
    assert done.code == 2
    assert "STAGING_KEY" in done.out


def test_a_home_that_cannot_hold_runs_is_a_problem(cli, home):
    (home / "runs").write_text("")
    assert statuses(cli("doctor", "--json"))["runs"] == "problem"
