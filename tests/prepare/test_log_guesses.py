"""What a log's columns are taken for, against the total that each log was built to have."""

import numpy as np
import pandas as pd
import pytest

from covey.prepare.logs import summarise_log, summarise_new_log
from covey.text import InputError

N = 600
RNG = np.random.default_rng(0)
PRODUCT, QUANTITY = RNG.integers(0, 40, N), RNG.geometric(0.5, N)
PRICE = (RNG.lognormal(2.5, 0.7, 40) + 8).round(2)[PRODUCT]
AMOUNT = (QUANTITY * PRICE).round(2)
TOTAL = AMOUNT.sum()
SOME, NOISE = RNG.random(N) < 0.08, RNG.uniform(0.5, 0.9, N)
COUPON, SHIPPING = RNG.choice([0, 0, 0, 2, 5], N), RNG.uniform(0, 6, N).round(2)
TAX = (AMOUNT * RNG.choice([0.05, 0.12, 0.18], N)).round(2)
ORDERS = pd.DataFrame(
    {
        "customer": RNG.integers(0, 150, N),
        "order": 5000 + np.arange(N),
        "date": pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(0, 365, N), "D"),
    }
)


def log(**columns):
    return ORDERS.assign(**columns)


def total(log, **settings):
    table, recipe = summarise_log(log, "customer", settings)
    assert notice(table, "log.summary")["total"] == table.frame[recipe.measures["total"]].sum()
    return pytest.approx(table.frame[recipe.measures["total"]].sum())


def notice(table, code):
    return next((one.fields for one in table.decisions if one.code == code and one.text), None)


def again(first, new, **options):
    """The summary of a new log, by the recipe of the first."""
    table, recipe = summarise_log(first, "customer", **options)
    like = [table.columns[name] for name in ("recency", "frequency", "total_amount")]
    return summarise_new_log(new, recipe.for_columns([]), like)


def either(marked, other):
    return np.where(SOME, marked, other)


@pytest.mark.parametrize(
    "columns",
    [
        {"is_paid": 1 - SOME, "Amount": AMOUNT},
        {"GST_Amount": TAX, "Invoice Value": AMOUNT},
        {"GST_Amount": TAX, "Bill": AMOUNT},
        {"GST_Amount": TAX, "Qty": QUANTITY, "Price": PRICE},
        {"GST_Amount": TAX, "Qty": QUANTITY, "Rate": PRICE},
        {"PRICEEACH": PRICE, "QUANTITYORDERED": QUANTITY},
        {"Rate": PRICE, "Qty": QUANTITY},
        {"price": PRICE, "items": QUANTITY},
        {"价格": PRICE, "个数": QUANTITY},
        {"Trip Amount": AMOUNT, "Miles": (AMOUNT * 10).astype(int)},
        {"Offer Price": PRICE, "MRP": (PRICE / NOISE).round(2), "Qty": QUANTITY},
        {"Total Cost": AMOUNT, "Store": 1000 + PRODUCT[::-1], "Weight": NOISE.round(2)},
        {"Cost Price": PRICE * NOISE, "Retail Price": PRICE, "Qty": QUANTITY},
        {"List Price": PRICE / NOISE, "Price": PRICE, "Qty": QUANTITY},
        {"Coupon Amount": COUPON, "Bill": AMOUNT},
        {"Voucher Amount": 1 + COUPON / 2, "Total Cost": AMOUNT},
        {"Fare": AMOUNT, "Booking Fee": 1 + COUPON / 2},
        {"Sales Price": PRICE, "Quantity": QUANTITY},
        {"price": AMOUNT, "quantity": QUANTITY},
        {"Product": [f"Tea {at}" for at in PRODUCT], "Amount": PRICE, "Quantity": QUANTITY},
        {"a": QUANTITY, "b": PRICE, "c": AMOUNT},
        {"Subtotal": AMOUNT - TAX, "Tax": TAX, "Total": AMOUNT},
        {"Amount": AMOUNT - SHIPPING + COUPON, "Shipping": SHIPPING, "Discount": COUPON, "Total": AMOUNT},
        {"VAT": TAX, "Total incl. VAT": AMOUNT},
        {"总金额": AMOUNT + COUPON, "买家实际支付金额": AMOUNT, "成本金额": AMOUNT * NOISE},
    ],
    ids="|".join,
)
def test_the_amount_is_told_from_the_other_numbers(columns):
    assert total(log(**columns)) == TOTAL


@pytest.mark.parametrize("name", ["Bill", "Basket", "Rent"])
@pytest.mark.parametrize("digits", [0, 2])
def test_a_tax_on_whole_numbers_is_not_taken_for_the_amount(name, digits):
    bills = (AMOUNT * 40).round()
    lines = log(**{name: bills, "Total GST": (bills * 0.18).round(digits)}).drop(columns="order")
    with pytest.raises(InputError, match=f"'Total GST' and '{name}'.*--log amount="):
        summarise_log(lines, "customer")
    assert total(lines, amount=name) == bills.sum()


@pytest.mark.parametrize("names", [("Amount", "Revenue"), ("Booked Amount", "Settled Amount")])
def test_rival_amounts_are_refused_until_one_is_named(names):
    rivals = log(**dict(zip(names, (AMOUNT, AMOUNT * NOISE), strict=True)))
    with pytest.raises(InputError, match=f"'{names[0]}' and '{names[1]}'.*--log amount="):
        summarise_log(rivals, "customer")
    assert total(rivals, amount=names[0]) == TOTAL


@pytest.mark.parametrize(
    "columns",
    [
        {"Cost Price": PRICE * NOISE, "MRP": PRICE},
        {"Cost Price": (PRICE * 0.6).round(2), "MRP": PRICE, "Qty": QUANTITY},
        {"Cost Price": (PRICE * NOISE * 10).astype(int), "MRP": (PRICE * 10).astype(int)},
        {"Total GST": TAX, "Bill": AMOUNT},
        {"Total GST": TAX, "Rate": PRICE, "Qty": QUANTITY},
        {"Cost": (AMOUNT * 0.3).round(2), "kWh": AMOUNT},
        {"Delivery Fee": SHIPPING, "Bill": AMOUNT},
        {"Total GST": (AMOUNT.round() * 0.18).round(2), "MRP": AMOUNT.round().astype(int)},
    ],
    ids="|".join,
)
def test_a_cost_or_fee_is_not_taken_beside_a_larger_column_without_a_name(columns):
    part, whole, *_ = columns
    with pytest.raises(InputError, match=f"'{part}' and '{whole}'.*--log amount="):
        summarise_log(log(**columns), "customer")


def test_a_count_that_looks_like_a_quantity_is_refused_until_it_is_settled():
    lines = log(Price=PRICE, Nights=QUANTITY)
    with pytest.raises(InputError, match=r"--log quantity='Nights'.*--log quantity=none"):
        summarise_log(lines, "customer")
    assert total(lines, quantity="Nights") == TOTAL and total(lines, quantity=None) == PRICE.sum()
    assert total(lines.rename(columns={"Nights": "channel"})) == PRICE.sum()
    assert total(lines.assign(Price=AMOUNT)) == TOTAL


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ({"Rate": PRICE}, "doubt.unnamed_amount"),
        ({"GST_Amount": TAX, "Bill": AMOUNT}, "doubt.unnamed_amount"),
        ({"Hour": PRODUCT % 24}, "doubt.no_amount"),
    ],
)
def test_money_that_no_name_shows_is_doubted(columns, code):
    assert notice(summarise_log(log(Qty=QUANTITY, **columns), "customer")[0], code) is not None


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ({"Price": PRICE, "Stars": 1 + ORDERS.order % 5}, "doubt.no_quantity"),
        (
            {"Price": PRICE, "Menge": 1 + ORDERS.order % 20, "Stars": 1 + ORDERS.order % 5},
            "doubt.no_quantity",
        ),
        ({"Amount": PRICE, "Quantity": QUANTITY}, "doubt.per_unit"),
    ],
)
def test_a_plausible_quantity_is_only_suggested(columns, code):
    table = summarise_log(log(**columns), "customer")[0]
    assert notice(table, code) and total(log(**columns)) == PRICE.sum()


@pytest.mark.parametrize(
    ("columns", "is_suggested"),
    [
        ({"return_customer": SOME}, False),
        ({"warranty": either("Declined", "Accepted")}, False),
        ({"warranty_status": either("Declined", "Paid")}, False),
        ({"insurance_status": either("Cancelled", "Confirmed")}, True),
        ({"installation_status": either("Cancelled", "Completed")}, True),
        ({"insurance": either("Cancelled", "Confirmed")}, True),
        ({"延保状态": either("已取消", "已购买")}, True),
        ({"Refund Status": either("Rejected", "")}, False),
        ({"Type": either("Return", "Single")}, True),
        ({"Return": np.where(NOISE > 0.7, "Yes", "No")}, True),
        ({"order": either("R", "W") + ORDERS.order.astype(str)}, True),
        ({"order": either("TH", "") + ORDERS.order.astype(str)}, True),
    ],
)
def test_sales_that_only_sound_like_returns(columns, is_suggested):
    table = summarise_log(log(Amount=AMOUNT, **columns), "customer")[0]
    assert table.frame["total_amount"].sum() == pytest.approx(TOTAL) and "return_share" not in table.columns
    assert bool(notice(table, "doubt.marks")) == is_suggested


def with_returns(sales, returns):
    """A line of its own for the return of some orders."""
    lines = log(**sales)
    later = lines.assign(**{"order": ORDERS.order + N} | returns)[SOME]
    return pd.concat([lines, later], ignore_index=True)


@pytest.mark.parametrize(
    "lines",
    [
        with_returns({"Amount": AMOUNT, "Status": either("Refunded", "Paid")}, {"Amount": -AMOUNT}),
        with_returns({"Amount": AMOUNT, "Returned": SOME}, {"Amount": -AMOUNT, "Returned": False}),
        with_returns({"Amount": AMOUNT, "Refund Amount": AMOUNT * SOME}, {"Amount": -AMOUNT}),
        with_returns({"Amount": AMOUNT, "Status": "Completed"}, {"Status": "Refunded"}),
        with_returns(
            {"Amount": AMOUNT, "Status": either("Refunded", "Paid"), "Type": "Sale"}, {"Type": "Refund"}
        ),
        with_returns({"Amount": AMOUNT, "order": "INV" + ORDERS.order.astype(str)}, {"order": "CN1"}),
        log(**{"Amount": AMOUNT * ~SOME, "Refund Amount": AMOUNT * SOME}),
        log(Amount=AMOUNT, refund_amount=AMOUNT * SOME, is_refund=SOME * 1),
        with_returns(
            {"Amount": AMOUNT, "refund_amount": 0, "is_refund": 0}, {"refund_amount": AMOUNT, "is_refund": 1}
        ),
        log(Amount=AMOUNT, Refund=either("Yes", "No")),
        log(Amount=AMOUNT, Return_Status=either("Returned", "Not Returned")),
    ],
)
def test_a_refund_is_taken_off_once(lines):
    assert total(lines) == AMOUNT[~SOME].sum()


@pytest.mark.parametrize("mark", [{"is_refund": SOME * 1}, {"Status": either("Refunded", "Paid")}])
def test_a_sale_that_was_refunded_in_part_keeps_the_rest(mark):
    refunds = (AMOUNT * SOME / 3).round(2)
    assert total(log(Amount=AMOUNT, refund_amount=refunds, **mark)) == TOTAL - refunds.sum()


@pytest.mark.parametrize(
    "columns",
    [
        {"ride_status": either("Cancelled", "Completed"), "ride_id": ORDERS.order},
        {"action": either("cancelled", "purchase")},
        {"Courier Status": either("Cancelled", "Shipped")},
        {"Financial Status": either("voided", "paid")},
        {"outcome": either("Cancelled", "Completed")},
        {"Type": either("Void", "Sale")},
        {"预约状态": either("已取消", "已确认"), "预约编号": ORDERS.order},
    ],
    ids="|".join,
)
def test_an_orders_own_status_under_other_names(columns):
    assert total(log(Amount=AMOUNT, **columns)) == AMOUNT[~SOME].sum()


def test_amounts_that_are_net_of_refunds_stay():
    refunds = (AMOUNT * SOME / 3).round(2)
    lines = log(**{"Total": AMOUNT, "Refund Amount": refunds, "Amount Paid": AMOUNT - refunds})
    assert total(lines) == TOTAL - refunds.sum()
    assert total(lines.drop(columns="Amount Paid")) == TOTAL - refunds.sum()


def test_what_is_left_out_is_said_with_its_count_worth_and_flag():
    lines = log(Amount=AMOUNT, Status=either("Cancelled", "Delivered"))
    [text] = [one.text for one in summarise_log(lines, "customer")[0].decisions if one.is_notice]
    assert f"{SOME.sum()} lines, worth {AMOUNT[SOME].sum():,.2f}" in text and "--log status=none" in text
    assert total(lines, status=None) == TOTAL


def test_the_share_of_returns_leaves_out_cancelled_orders():
    lines = {
        "user": list("aaab"),
        "amount": [6, 2, 9, 5],
        "status": ["Paid", "Returned", "Cancelled", "Paid"],
    }
    table = summarise_log(lines, "user")[0]
    assert table.frame["return_share"].to_list() == [0.25, 0]
    descriptive = [name for name, one in table.columns.items() if one.left_out == "descriptive"]
    assert descriptive == ["mean_amount", "return_share"]


def test_an_order_with_its_total_and_status_on_the_first_line():
    first = log(Total=AMOUNT, Status=either("voided", "paid"))
    table = summarise_log(pd.concat([first, ORDERS]), "customer")[0]
    assert table.frame["frequency", "total_amount"].sum().row(0) == pytest.approx(
        (N - SOME.sum(), AMOUNT[~SOME].sum())
    )
    assert notice(table, "changed.log_items")["count"] == N


@pytest.mark.parametrize(
    ("name", "usual", "marked"),
    [
        ("Status", "Open", "Cancelled"),
        ("Fulfilment", "Delivered", "Cancelled"),
        ("is_cancelled", 0, 1),
        ("Refund Amount", np.nan, AMOUNT),
    ],
)
def test_a_new_log_may_have_what_the_first_had_none_of(name, usual, marked):
    new = again(log(Amount=AMOUNT, **{name: usual}), log(Amount=AMOUNT, **{name: either(marked, usual)}))
    assert new.frame["total_amount"].sum() == pytest.approx(AMOUNT[~SOME].sum())


def test_a_column_without_marks_is_still_profiled():
    lines = log(Amount=AMOUNT, Status=np.where(ORDERS.customer % 2, "Gold", "Silver"))
    assert summarise_log(lines, "customer")[1].attributes == ("Status",)


@pytest.mark.parametrize("name", ["Currency", "paid in"])
def test_currencies_are_not_added_up(name):
    euros, mixed = log(Amount=AMOUNT, **{name: "EUR"}), log(Amount=AMOUNT, **{name: either("USD", "eur")})
    for refused in (lambda: summarise_log(mixed, "customer"), lambda: again(euros, mixed)):
        with pytest.raises(InputError, match="'EUR' and 'USD'"):
            refused()
    with pytest.raises(InputError, match="model's currency, 'EUR'"):
        again(euros, euros.assign(**{name: "GBP"}))
    assert total(mixed, currency=None) == TOTAL
    assert total(mixed.rename(columns={"Amount": "Amount (USD)"})) == TOTAL


@pytest.mark.parametrize(
    "columns",
    [
        {"billing_currency": either("SEK", "NOK")},
        {"结算币种": either("港币", "日元")},
        {"currency_name": pd.Categorical(either("Krona", "Krone"))},
        {"base_currency": "SEK", "local_currency": either("SEK", "NOK")},
        {"cur": either("EUR", "NOK")},
    ],
    ids="|".join,
)
def test_any_currencies_are_refused(columns):
    with pytest.raises(InputError, match=f"several currencies: '{[*columns][-1]}'"):
        summarise_log(log(Amount=AMOUNT, **columns), "customer")


@pytest.mark.parametrize(
    "columns",
    [
        {"airport": either("LHR", "JFK")},
        {"currency_rate": NOISE},
        {"foreign_currency": either("Yes", "No")},
        {"billing_currency": "SEK", "local_currency": either("SEK", "NOK")},
    ],
    ids="|".join,
)
def test_columns_that_are_not_the_amounts_currency(columns):
    assert total(log(billing_amount=AMOUNT, **columns)) == TOTAL


@pytest.mark.parametrize(("day", "count"), [("2203-05-01", 1), ("2032-05-01", 2), ("1900-01-01", 60)])
def test_stray_dates_count_as_none(day, count):
    def dated(day):
        return log(Amount=AMOUNT, date=ORDERS.date.where(ORDERS.index >= count, pd.Timestamp(day)))

    table = summarise_log(lines := dated(day), "customer")[0]
    assert table.frame.equals(summarise_log(dated(None), "customer")[0].frame)
    assert notice(table, "changed.log_stray_dates")["count"] == count
    alone = again(lines, lines[lines.customer == (customer := lines.customer[0])]).frame
    assert alone.equals(table.frame.filter(customer=customer)[alone.columns])
    assert summarise_log(lines, "customer", {"stray_dates": None})[0].frame["tenure"].max() > 3000


def test_a_pause_in_trade_makes_no_strays():
    dates = ORDERS.date + pd.to_timedelta(SOME * 1000, "D")
    assert not summarise_log(log(Amount=AMOUNT, date=dates), "customer")[1].stray_days


def test_only_email_addresses_are_the_same_in_any_case():
    ids = ["Ann@x.org", "ann@x.org", "Bo@x.org", "ANN@X.ORG"]
    table = summarise_log({"id": ids, "amount": [1.5, 2, 4, 8]}, "id")[0]
    assert table.frame["id", "total_amount"].rows() == [("ann@x.org", 11.5), ("Bo@x.org", 4)]
    assert notice(table, "changed.log_case")["count"] == 1
    assert summarise_log({"id": ["aB", "ab", "AB"], "amount": [1.5, 2, 4]}, "id")[0].n_rows == 3


def test_an_outcome_is_added_up_and_no_new_log_needs_it():
    lines = log(Amount=AMOUNT, Profit=TAX, Status=either("Cancelled", "Paid"), Age=ORDERS.customer % 50 + 20)
    frame = summarise_log(lines, "customer", outcome=["Profit", "Age", "recency"])[0].frame
    np.testing.assert_allclose(frame["Profit"], (lines.Profit * ~SOME).groupby(lines.customer).sum())
    assert (frame["Age"] == frame["customer"] % 50 + 20).all()
    assert again(lines, lines.drop(columns=["Profit", "Age"]), outcome="Profit").n_rows == frame.height
    with pytest.raises(InputError, match="no numbers to add up"):
        summarise_log(lines, "customer", outcome="Status")
