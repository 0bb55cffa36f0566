"""E2B's secrets, which are Berth's credential references."""

import asyncio

import pytest
from e2b import AsyncSecret, Secret, SecretException, SecretNotFoundException

from clients import control_plane
from rules import store_secret

VALUE = "never-shown-again"


def test_a_secret_is_made_changed_and_destroyed():
    made = Secret.create("Life_1", VALUE, metadata={"team": "a"})
    assert (made.name, made.version, made.metadata) == ("life_1", 1, {"team": "a"})
    assert Secret.fill(made) == "${e2b.secrets.life_1}"
    assert Secret.get_info("LIFE_1") == Secret.get_info(made.secret_id) == made
    assert Secret.get_info("life_1", include_placeholder=False).placeholder is None

    kept = Secret.update("life_1", "second")
    assert (kept.version, kept.metadata, kept.created_at) == (2, {"team": "a"}, made.created_at)
    assert Secret.update(made.secret_id, "third", metadata={}).metadata == {}

    assert Secret.exists("life_1")
    assert Secret.destroy("life_1")
    assert not Secret.exists("life_1")
    assert not Secret.destroy("life_1")
    with pytest.raises(SecretNotFoundException):
        Secret.update("life_1", VALUE)


def test_the_async_client_does_the_same():
    async def story():
        made = await AsyncSecret.create("awaited", VALUE)
        assert await AsyncSecret.get_info("awaited") == made
        assert (await AsyncSecret.update("awaited", "second")).version == 2
        assert made.secret_id in {each.secret_id for each in await AsyncSecret.list().next_items()}
        assert await AsyncSecret.destroy("awaited")
        assert not await AsyncSecret.exists("awaited")

    asyncio.run(story())


def test_both_apis_show_the_same_secrets_and_no_value(enclosed):
    native = store_secret(enclosed, "Team/Native", VALUE)
    others = [Secret.create(f"paged-{number}", VALUE).secret_id for number in range(2)]

    pages = Secret.list(limit=2)
    listed = []
    while pages.has_next:
        listed += [each.secret_id for each in pages.next_items()]
    references = enclosed.api.get("/v1/credential-references").expect(200)["data"]
    assert listed == [each["credential_reference_id"] for each in references]
    assert listed[:3] == [*reversed(others), native]
    assert VALUE.encode() not in control_plane(enclosed).get("/secrets").body

    enclosed.api.request("PUT", f"/v1/credential-references/{native}", {"value": "x"}).expect(200)
    assert Secret.get_info(native).version == 2
    assert all(Secret.destroy(each) for each in [native, *others])


def test_what_cannot_be_a_secret_is_refused(enclosed):
    Secret.create("taken", VALUE)
    for name, value, options, why in [
        ("TAKEN", VALUE, {}, "already a credential named"),
        ("a b", VALUE, {}, "name must be"),
        ("lines", f"{VALUE}\n{VALUE}", {}, "has a line break"),
        ("empty", "", {}, "value must have"),
        ("numbers", VALUE, {"metadata": {"a": 1}}, "must have a string"),
        ("random", VALUE, {"randomized_placeholder": True}, "support randomizedPlaceholder"),
    ]:
        with pytest.raises(SecretException, match=why) as raised:
            Secret.create(name, value, **options)
        assert VALUE not in str(raised.value)

    malformed = control_plane(enclosed).post("/secrets", b'{"value" "%s"}' % VALUE.encode())
    assert VALUE not in malformed.expect(400)["message"]
    assert Secret.destroy("taken")
