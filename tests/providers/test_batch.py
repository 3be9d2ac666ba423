import time

import pytest

from tests.providers.support import APIS, request, side
from tests.support.batch_service import BatchService
from tests.support.model_server import Fail, Say
from tui_regress.errors import UserError
from tui_regress.providers.base import ProviderError
from tui_regress.providers.batch import BatchStatus, batch_api
from tui_regress.providers.registry import make_provider

REQUESTS = {name: request(f"say\u2028{name}") for name in ("a", "b", "c")}


@pytest.fixture
def service(model_server):
    return BatchService(model_server)


@pytest.fixture(params=APIS)
async def api(request, service):
    provider = make_provider(side(f"{request.param}:m"))
    await provider.open()
    yield batch_api(provider)
    await provider.close()


async def results(api, batch_id):
    while not (await api.status(batch_id)).ended:
        pass
    return {custom_id: result async for custom_id, result in api.results(batch_id)}


async def test_results_are_matched_by_id_and_carry_no_timings(api, model_server):
    model_server.script(
        "say\u2028a", Fail(400, "too long", "invalid_request_error"), Say("", stop="length")
    )
    batch_id = await api.submit(REQUESTS, "token")
    assert await api.status(batch_id) == BatchStatus(ended=False)
    found = await results(api, batch_id)
    assert await api.status(batch_id) == BatchStatus(ended=True)
    assert (found["a"].text, found["a"].usage.input, found["a"].latency_ms) == (
        "say\u2028a",
        10,
        None,
    )
    assert (found["b"].fault, found["b"].billed) == ("rejected", False)
    assert "too long" in str(found["b"])
    assert found["c"].stop == "length"
    assert [call.prompt for call in model_server.calls] == [f"say\u2028{name}" for name in "abc"]


async def test_an_expired_batch_keeps_what_it_finished(api, service):
    service.expire_after = 1
    found = await results(api, await api.submit(REQUESTS, "token"))
    assert found["a"].text == "say\u2028a"
    assert [(found[name].fault, found[name].billed) for name in "bc"] == [("transient", False)] * 2
    assert "expired" in str(found["b"])


async def test_a_cancelled_batch_runs_nothing_more(api, service, model_server):
    batch_id = await api.submit(REQUESTS, "token")
    service.batches[0].cancelled = True
    assert all("cancel" in str(error) for error in (await results(api, batch_id)).values())
    assert not model_server.calls


async def test_a_batch_whose_reply_was_lost_is_found_past_the_first_page(api, service):
    since = time.time()
    earlier = await api.submit(REQUESTS, "earlier")
    assert await api.find("lost", count=3, since=since, known=[earlier]) is None
    service.lose_next_reply = True
    with pytest.raises(ProviderError):
        await api.submit(REQUESTS, "lost")
    await api.submit({"z": request()}, "someone-else")
    assert await api.find("lost", count=3, since=since, known=[earlier]) == service.batches[1].id


@pytest.mark.parametrize("api", ["openai"], indirect=True)
async def test_a_batch_that_fails_as_a_whole_says_why(api, service):
    service.fail_whole = "Enqueued token limit reached"
    service.polls = 0
    status = await api.status(await api.submit(REQUESTS, "token"))
    assert status.ended and service.fail_whole in str(status.failure)


def test_other_providers_have_no_batch_api():
    with pytest.raises(UserError, match="no Batch API"):
        batch_api(make_provider(side("ollama:m")))
