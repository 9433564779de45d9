from sabot.models.secrets import Secrets


def test_text_that_was_seen_before_its_secret_is_masked_afterwards():
    secrets = Secrets()
    assert secrets.mask(["use hunter2hunter2"]) == ["use hunter2hunter2"]
    secrets.notice({"authorization": "Bearer hunter2hunter2"})
    assert secrets.mask(["use hunter2hunter2"]) == ["use [masked]"]
