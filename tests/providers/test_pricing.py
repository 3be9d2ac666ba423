from datetime import UTC, date, datetime

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.providers.support import side
from tui_regress.providers.pricing import Pricer
from tui_regress.records import Usage

DAY = date(2026, 12, 25)
PRICE = {"input": 2, "output": 8, "cache_read": 0.5}
LISTED = {
    "anthropic:claude-haiku-5-5": "anthropic",
    "anthropic:claude-sonnet-5-5": "anthropic",
    "openai-responses:gpt-6.1-sol": "openai",
    "gemini:gemini-3.8-flash": "google",
}


def test_cached_and_thinking_tokens_at_the_suites_price():
    usage, priced = Usage(1000, 500, cache_read=800, thinking=300), side("openai:x", price=PRICE)
    assert Pricer(priced).cost(usage) == pytest.approx(0.0048)
    assert Pricer(priced, batch=True).cost(usage) == pytest.approx(0.0024)


@pytest.mark.parametrize(
    "model", ["openai:acme-next", "openai:gpt-oss-20b", "ollama:gpt-4o", "azure:gpt-4o", "http://a"]
)
def test_unknown_is_not_zero(model):
    pricer = Pricer(side(model))
    assert (pricer.known, pricer.cost(Usage(5, 5)), pricer.worst_case({}, 5)) == (False, None, None)


def test_a_price_of_zero_is_real_and_missing_usage_is_not():
    pricer = Pricer(side("gpt-6.1-sol", price={"input": 0, "output": 0}))
    assert (pricer.cost(Usage(5, 5)), pricer.cost(None)) == (0, None)


@given(
    st.sampled_from(list(LISTED)),
    st.sampled_from([0, 900, 99_700, 99_701, 271_700, 271_701]),
    st.integers(0, 9999),
    st.booleans(),
)
def test_the_cost_is_what_genai_prices_calculates(model, fresh, output, batch):
    expected = genai_prices.calc_price(
        genai_prices.Usage(
            input_tokens=fresh + 300,
            output_tokens=output,
            cache_read_tokens=200,
            cache_write_tokens=100,
            cache_write_1h_tokens=40,
        ),
        model.partition(":")[2],
        provider_id=LISTED[model],
        genai_request_timestamp=datetime(2026, 12, 25, 12, tzinfo=UTC),
        price_context={"processing": "batch"} if batch else None,
    )
    usage = Usage(fresh + 300, output, 200, 100, 40, output // 2)
    assert Pricer(side(model), batch=batch, on=DAY).cost(usage) == pytest.approx(
        float(expected.total_price)
    )


def test_a_service_tier_and_a_known_host_change_the_price():
    def output_rate(model, **settings):
        return Pricer(side(model, **settings), on=DAY).rates().output

    assert output_rate("gpt-6.1-sol", params={"service_tier": "priority"}) == 20
    assert output_rate("gpt-6.1-sol", base_url="http://localhost:9/v1") == 10
    assert output_rate("openai:gemini-4-argon", base_url="https://x.googleapis.com/v1") == 20


def test_a_launch_offer_gives_way_to_the_announced_price():
    pricer = Pricer(side("gemini:gemini-3.8-flash"), on=DAY)
    assert pricer.coming_change() == date(2027, 1, 1)
    assert pricer.latest().cost(Usage(100, 100)) == pytest.approx(2 * pricer.cost(Usage(100, 100)))
    assert pricer.latest().coming_change() is None


@given(st.sampled_from(list(LISTED)), st.text(max_size=50), st.sampled_from([1, 3000]))
def test_the_worst_case_bounds_a_token_for_each_byte(model, text, repeats):
    pricer, size = Pricer(side(model), on=DAY), len(text.encode()) * repeats
    worst = pricer.worst_case({"messages": [{"content": text * repeats}]}, 100)
    assert worst >= max(pricer.cost(Usage(size, 100)), pricer.cost(Usage(size, 100, 0, size)))


def test_the_worst_case_needs_a_limit_or_the_suites_word():
    assert Pricer(side("openai:x", price=PRICE)).worst_case({}, None) is None
    assert Pricer(side("python:a:b", max_cost_per_call=0.05)).worst_case({}, None) == 0.05
